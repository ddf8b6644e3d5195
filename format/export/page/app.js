/* Holds what the reader has chosen, and connects the controls to the views. */

/**
 * @typedef {"flame" | "inverted" | "names"} Tab
 * @typedef {{name: number, weight: number, second: number}} Cost
 * @typedef {{before: number, after: number, change: number, noise: boolean}} Comparison
 */

/** @type {Tab[]} */
const TABS = ["flame", "inverted", "names"];

class App {
	/** @param {PageData} data */
	constructor(data) {
		this.data = data;
		this.graph = new Graph(data);
		this.palette = new Palette();
		/** @type {SampleFilter} */
		this.filter = {
			metric: data.diff ? 1 : 0, range: null, threads: new Set(), states: STATES.map(() => true),
		};
		this.costs = new Costs(this.graph, this.filter);
		/** @type {Tab} */
		this.tab = "flame";
		/** The name at the root of the graphs, or 0. */
		this.focus = 0;
		/** The name in the footer. */
		this.described = 0;
		/**
		 * What the search found.
		 * @type {{names: Uint8Array, nodes: Uint8Array} | null}
		 */
		this.matches = null;
		this.meanWeights = (data.diff ? data.metrics : []).map(({ cells }) =>
			cells.weight.reduce((a, b) => a + b, 0) / cells.samples.reduce((a, b) => a + b, 0) || 0);
		this.search = typed("search", HTMLInputElement);
		this.flame = new Flame(this, new Tree(this.costs, false, 0));
		this.table = new NameTable(this);
		this.timeline = new Timeline(this);

		showHeader(data);
		showLegend(this);
		connectControls(this);
		this.update();
	}

	metric() {
		return this.data.metrics[this.filter.metric];
	}

	/** @param {number} weight */
	format(weight) {
		return formatWeight(weight, this.metric().time);
	}

	/**
	 * In a diff.
	 * @param {number} weight @param {number} second @returns {Comparison}
	 */
	compare(weight, second) {
		const [before, after] = this.filter.metric ? [second, weight] : [weight, second];
		/* The rule of diff_is_noise(), with each profile's mean period. */
		const [oldPeriod, newPeriod] = this.meanWeights;
		const variance = before * (oldPeriod - 1) + after * (newPeriod - (this.data.scale ?? 1));
		const noise = Math.abs(after - before) <= 3 * Math.sqrt(Math.max(0, variance)) + 0.5;
		return { before, after, change: after - before, noise };
	}

	/** @param {Comparison} comparison */
	describeChange({ before, after, change, noise }) {
		const size = !before ? "new" : !after ? "gone" : signed(change, formatShare(Math.abs(change), before));
		return `${this.format(before)} → ${this.format(after)}: ` + (!change ? "no change" :
			`${signed(change, this.format(Math.abs(change)))} (${size})${noise ? ", within noise" : ""}`);
	}

	/** @param {Cost} cost */
	colourOf({ name, weight, second }) {
		const { graph, palette } = this;
		if (!this.data.diff)
			return palette.frame(graph.kind(name), graph.module(name), graph.symbol(name));

		const { before, after, change, noise } = this.compare(weight, second);
		return palette.change(noise ? 0 : change / Math.max(before, after));
	}

	/**
	 * Fills the footer.
	 * @param {Cost} cost @param {number | null} self
	 */
	describe({ name, weight, second }, self) {
		/** @param {number} part */
		const amount = part => `${this.format(part)} (${formatShare(part, this.costs.weight)})`;
		const parts = this.data.diff ? [this.describeChange(this.compare(weight, second))] : [
			`Total ${amount(weight)}`,
			self === null ? "" : `Self ${amount(self > weight * 1e-9 ? self : 0)}`,
			`${formatCount(second)} sample${second === 1 ? "" : "s"}`,
		];
		this.described = name;
		byId("detail-name").textContent = this.graph.symbol(name);
		byId("detail-cost").textContent = [...parts, this.graph.module(name)].filter(Boolean).join(" · ");
	}

	/** @param {number} name @param {Tab} tab */
	focusOn(name, tab) {
		this.focus = name;
		this.open(tab);
	}

	/** @param {Tab} tab */
	open(tab) {
		this.tab = tab;
		this.update();
		(tab === "names" ? this.table : this.flame).scroller.focus();
	}

	/** Follows a change of `filter`. */
	refilter() {
		this.costs = new Costs(this.graph, this.filter);
		this.update();
	}

	/** Follows a change of the search field. */
	find() {
		const test = parseSearch(this.search.value);
		this.search.classList.toggle("bad", !test && Boolean(this.search.value.trim()));
		if (test) {
			const names = Uint8Array.from(this.data.names.symbol, (symbol, name) =>
				Number(name > 0 && (test(symbol) || test(this.graph.fullName(name)))));
			this.matches = { names, nodes: this.graph.stacksWith(names) };
		} else {
			this.matches = null;
		}
		this.table.selected = 0;
		this.update();
		this.timeline.draw();
	}

	update() {
		const { costs, matches, tab } = this;
		for (const each of TABS)
			byId(`tab-${each}`).ariaSelected = String(each === tab);
		byId("flame").hidden = tab === "names";
		byId("names").hidden = tab !== "names";
		byId("empty").hidden = costs.weight > 0;
		byId("matched").textContent =
			matches ? `${formatShare(costs.weightOf(matches.nodes), costs.weight)} match` : "";
		if (this.data.threads.length)
			this.timeline.update();
		showStates(this);
		showChips(this);
		if (tab === "names")
			this.table.show();
		else
			this.flame.show(new Tree(costs, tab === "inverted", this.focus));
	}
}

/**
 * A test for names, or null if there is nothing to look for.
 * @param {string} typedText
 */
function parseSearch(typedText) {
	const text = typedText.trim(), lower = text.toLowerCase();
	if (!/^\/.+\/$/.test(text))
		return text ? (/** @type {string} */ name) => name.toLowerCase().includes(lower) : null;
	try {
		const pattern = new RegExp(text.slice(1, -1), "i");
		return (/** @type {string} */ name) => pattern.test(name);
	} catch {
		return null;
	}
}

decodeData(byId("data").textContent ?? "").then(data => new App(data)).catch(error => {
	byId("title").textContent = `This profile cannot be shown: ${error}`;
	throw error;
}).finally(() => document.body.dataset.ready = "true");
