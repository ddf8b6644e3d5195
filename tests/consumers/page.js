// page.js SCENARIO PAGE [FILE]: uses trc's page as a reader would, and checks what it then says.
const assert = require("assert/strict");
const fs = require("fs");
const { withBrowser } = require("./browser");

const [scenario, path, file] = process.argv.slice(2);
const lines = file ? fs.readFileSync(file, "utf8").trimEnd().split("\n") : [];
const samples = file?.endsWith(".json") ? lines.map(line => JSON.parse(line)) : [];
const has = name => sample => sample.frames.some(frame => frame.sym === name);
const count = test => samples.filter(test).length;
const weight = test => samples.filter(test).reduce((sum, sample) => sum + sample.period, 0);

function assertClose(actual, expected, margin) {
	assert(Math.abs(actual - expected) <= margin, `expected ${expected} ± ${margin}, got ${actual}`);
}

function nanoseconds(text) {
	const [, value, unit] = /([\d.]+) (ns|µs|ms|s)/.exec(text);
	return value * { "ns": 1, "µs": 1e3, "ms": 1e6, "s": 1e9 }[unit];
}

class Reader {
	constructor(page) {
		this.page = page;
	}

	settle() {
		return this.page.evaluate(() => new Promise(requestAnimationFrame));
	}

	async press(...keys) {
		for (const key of keys)
			await this.page.keyboard.press(key);
		await this.settle();
	}

	async footer() {
		const cost = await this.page.textContent("#detail-cost");
		const name = await this.page.textContent("#detail-name");
		return { name, cost, samples: Number(/([\d,]+) sample/.exec(cost)?.[1].replaceAll(",", "")) };
	}

	async assertFooter(name, expected) {
		const footer = await this.footer();
		assert.deepEqual([footer.name, footer.samples], [name, expected]);
	}

	// Follows the heaviest children down to a frame.
	async descendTo(name) {
		for (let depth = 0; (await this.footer()).name !== name; depth++) {
			assert(depth < 40, `no ${name}`);
			await this.press("ArrowDown");
		}
	}

	async selectRow(name) {
		await this.page.click("#tab-names");
		await this.page.locator("#rows").getByText(name, { exact: true }).click();
	}

	async setRange(from, to) {
		for (const [id, value] of [["#to", to], ["#from", from]]) {
			await this.page.fill(id, String(value));
			await this.press("Enter");
		}
	}

	column(index) {
		return this.page.locator(`#rows td:nth-child(${index})`).allTextContents();
	}
}

async function checkFlame(page, reader) {
	await reader.assertFooter("all", samples.length);
	await reader.descendTo("heavy");
	await reader.assertFooter("heavy", count(has("heavy")));
	await reader.press("ArrowRight");
	await reader.assertFooter("light", count(has("light")));

	// Once zoomed to, a frame is what lies under the pointer at the far right.
	const { x, y, width } = await page.locator("#flame-canvas").boundingBox();
	const depth = samples.find(has("light")).frames.toReversed().findIndex(({ sym }) => sym === "light");
	const pointAt = share => page.mouse.move(x + width * share, y + 19 * (depth + 2.5));
	await reader.press("Enter");
	await pointAt(0.99);
	await reader.assertFooter("light", count(has("light")));
	await reader.press("Backspace");
	await pointAt(0.1);
	await reader.assertFooter("heavy", count(has("heavy")));
	await page.mouse.click(x + width * 0.1, y + 19 * (depth + 2.5));
	await pointAt(0.99);
	await reader.assertFooter("heavy", count(has("heavy")));
	await page.mouse.move(0, 0);

	await reader.press("2", "ArrowDown");
	await reader.assertFooter("spin_ms", count(sample => sample.frames[0].sym === "spin_ms"));
	await reader.press("ArrowDown");
	await reader.assertFooter("heavy", count(sample => sample.frames[1]?.sym === "heavy"));
}

async function checkSearch(page, reader) {
	for (const [text, test] of [["SHARES!Outer", has("outer")],
		["/^(light|alone)$/", sample => has("light")(sample) || has("alone")(sample)]]) {
		await reader.press("/");
		await page.keyboard.insertText(text);
		await reader.press("Enter");
		assertClose(parseFloat(await page.textContent("#matched")), 100 * count(test) / samples.length, 0.06);
	}
	await reader.press("3");
	assert.deepEqual((await reader.column(3)).sort(), ["alone", "light"]);
	await reader.press("Escape");
}

async function checkTable(page, reader) {
	assert.equal((await reader.column(3))[0], "spin_ms");
	await page.click("th >> text=Function");
	const names = await reader.column(3);
	assert.deepEqual(names, names.toSorted());

	await reader.selectRow("outer");
	await reader.assertFooter("outer", count(has("outer")));
	assert.match(await page.textContent("#callers"), /^100.0%main/);
	assert.match(await page.textContent("#callees"), /heavy.*light/);
	await page.click("#callees >> text=light");
	await reader.assertFooter("light", count(has("light")));
	await page.click("#all-callers");
	await reader.press("ArrowDown");
	await reader.assertFooter("outer", count(has("light")));
	await reader.press("Escape");
}

async function checkTimeline(page, reader) {
	const start = samples[0].time_ns, span = samples.at(-1).time_ns - start;
	const { x, y, width } = await page.locator("#overview .plot").boundingBox();

	await page.mouse.move(x + width * 0.25, y + 20);
	await page.mouse.down();
	await page.mouse.move(x + width * 0.5, y + 20);
	await page.mouse.up();
	await reader.settle();
	assertClose((await reader.footer()).samples,
		count(({ time_ns }) => time_ns >= start + span * 0.25 && time_ns < start + span * 0.5), 4);

	await reader.setRange((samples.find(has("alone")).time_ns - start) / 1e9 - 0.0002, "");
	await page.click("#tab-names");
	assert(!(await reader.column(3)).includes("outer"));
	await page.click(".chip");
	assert((await reader.column(3)).includes("outer"));
}

const scenarios = {
	async views(page, reader) {
		assert.match(await page.textContent("#trust"), new RegExp(`^${samples.length} samples of cpu-clock`));
		for (const check of [checkFlame, checkSearch, checkTable, checkTimeline])
			await check(page, reader);
		await page.setViewportSize({ width: 360, height: 640 });
		assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 360);
	},

	async names(page, reader) {
		const name = "</script><b>";
		await page.locator(".lane button").getByText(name).click();
		await reader.press("1", "ArrowDown");
		await reader.assertFooter(name, count(sample => sample.comm === name));
		assert((await page.textContent(".chip")).startsWith(name));
		assert((await page.textContent("#title")).includes(name));
		await reader.press("3");
		assert.equal(await page.locator("b").count(), 0);
		assert.deepEqual(page.requests, [page.url()]);
	},

	async states(page, reader) {
		for (const [state, event] of [["running", "cpu-clock"], ["runnable", "runq"], ["blocked", "off-cpu"]]) {
			const expected = weight(sample => sample.event === event);
			assertClose(nanoseconds(await page.textContent(`#states label:has-text("${state}")`)),
				expected, expected / 100);
		}
		await page.uncheck("#states label:has-text('blocked') input");
		await reader.assertFooter("all", count(sample => sample.event !== "off-cpu"));
		await page.check("#states label:has-text('blocked') input");

		const start = Math.min(...samples.map(sample =>
			sample.time_ns - (sample.event === "cpu-clock" ? 0 : sample.period)));
		const sleep = samples.filter(has("doze")).sort((a, b) => b.period - a.period)[0];
		const end = (sleep.time_ns - start) / 1e9;
		await reader.setRange(end - 0.3, end - 0.2);
		await reader.selectRow("doze");
		assertClose(nanoseconds((await reader.footer()).cost), 1e8, 1e6);
	},

	async recursion(page, reader) {
		await reader.selectRow("recurse");
		await reader.assertFooter("recurse", count(has("recurse")));
		assert.match(await page.textContent("#callers"), /^[\d.]+%recurse/);
		assert.match(await page.textContent("#trust .warning"), /stacks/);
	},

	async many(page, reader) {
		const sum = name => lines.filter(line => line.includes(name))
			.reduce((total, line) => total + Number(line.split(" ").at(-1)), 0);
		await reader.assertFooter("all", sum(""));
		await reader.selectRow("store_page");
		await reader.assertFooter("store_page", sum(";store_page"));
	},

	// For the benchmark: the milliseconds until the first picture.
	async opening(page, reader) {
		await reader.settle();
		console.log(await page.evaluate(() => performance.now()));
	},

	async diff(page, reader) {
		await reader.descendTo("heavy");
		assert.match((await reader.footer()).cost, /→ .*: \+/);
		await reader.selectRow("work");
		assert.match((await reader.footer()).cost, /: −.*gone/);
		assert(await page.isHidden("#timeline"));
	},
};

withBrowser(async open => {
	const page = await open(path);
	await page.waitForSelector("body[data-ready]");
	await scenarios[scenario](page, new Reader(page));
});
