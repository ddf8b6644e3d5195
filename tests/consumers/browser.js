// Starts the Chromium on PATH, headless and kept off the network.
const { execSync } = require("child_process");
const { chromium } = require("playwright-core");

/** Runs `work` with a function that opens a file in a new tab. A script's error fails the run. */
exports.withBrowser = async work => {
	const browser = await chromium.launch({
		executablePath: execSync("command -v chromium").toString().trim(),
		args: ["--disable-gpu", "--disable-quic", "--disable-background-networking",
			"--disable-component-update", "--disable-sync"],
	});
	const errors = [];
	try {
		await work(async (path, options = {}) => {
			const page = await browser.newPage({ viewport: { width: 1280, height: 800 }, ...options });
			page.requests = [];
			page.on("request", request => page.requests.push(request.url()));
			page.on("pageerror", error => errors.push(error));
			page.setDefaultTimeout(30000);
			await page.goto(require("url").pathToFileURL(path).href);
			return page;
		});
	} catch (error) {
		errors.push(error);
	}
	await browser.close();
	if (errors.length)
		throw errors[0];
};
