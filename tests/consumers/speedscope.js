// speedscope.js FILE...: opens each in speedscope, has it save what it understood, and writes that
// to FILE.seen as lines of "PROFILE<tab>root;...;leaf<tab>WEIGHT".
const fs = require("fs");
const { withBrowser } = require("./browser");

function* stacks({ shared, profiles }) {
	for (const { name, samples, weights } of profiles) {
		for (const [i, stack] of samples.entries())
			yield `${name}\t${stack.map(frame => shared.frames[frame].name).join(";")}\t${weights[i]}\n`;
	}
}

// What speedscope saves has events in place of samples.
function toSampled({ name, events }) {
	const profile = { name, samples: [], weights: [] };
	const stack = [];
	let since = 0;
	for (const { type, frame, at } of events) {
		if (stack.length && at > since) {
			profile.samples.push([...stack]);
			profile.weights.push(at - since);
		}
		since = at;
		type === "O" ? stack.push(frame) : stack.pop();
	}
	return profile;
}

function checkSchema(path) {
	const Ajv = require("ajv");
	const ajv = new Ajv({ strict: false });
	const schema = require("speedscope/dist/release/file-format-schema.json");
	if (!ajv.validate(schema, JSON.parse(fs.readFileSync(path, "utf8"))))
		throw new Error(ajv.errorsText());
}

withBrowser(async open => {
	for (const path of process.argv.slice(2)) {
		if (path.endsWith(".speedscope.json"))
			checkSchema(path);

		const page = await open(require.resolve("speedscope/dist/release/index.html"));
		await page.setInputFiles("input[type=file]", path);
		await page.getByText(/Export|Something went wrong/).first().waitFor();
		const [download] = await Promise.all([page.waitForEvent("download"),
			page.getByText("Export").click({ timeout: 10000 })]);
		const saved = JSON.parse(fs.readFileSync(await download.path(), "utf8"));
		fs.writeFileSync(`${path}.seen`,
			[...stacks({ ...saved, profiles: saved.profiles.map(toSampled) })].join(""));
	}
});
