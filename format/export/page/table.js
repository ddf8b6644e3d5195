/* The table by name, with the callers and callees of the selected row. */

/**
 * @typedef {object} Column
 * @property {string} title
 * @property {string} className
 * @property {(name: number) => number | string} key numbers sort downwards at first, text upwards
 * @property {(name: number, cell: HTMLElement) => void} fill
 */

/* Reaching a row means making all those before it; past this many, a search gets there. */
const FARTHEST_JUMP = 2000;

class NameTable {
	/** @param {App} app */
	constructor(app) {
		this.app = app;
		this.scroller = byId("table");
		this.list = new LazyList(this.scroller, byId("rows"), 100);
		this.callers = new LazyList(byId("callers"), byId("callers"), 50);
		this.callees = new LazyList(byId("callees"), byId("callees"), 50);
		this.amounts = { self: newAmounts(0), total: newAmounts(0) };
		this.columns = [
			...app.data.diff ? this.changeColumns() : this.costColumns(),
			this.textColumn("Function", "", name => app.graph.symbol(name)),
			this.textColumn("Module", "module", name => app.graph.module(name)),
		];
		this.sorted = this.columns[0];
		this.descending = true;
		/**
		 * The rows' names.
		 * @type {number[]}
		 */
		this.order = [];
		this.selected = 0;
		byId("all-callers").onclick = () => app.focusOn(this.selected, "inverted");
		byId("all-callees").onclick = () => app.focusOn(this.selected, "flame");
	}

	/** @returns {Column[]} */
	costColumns() {
		return /** @type {const} */ ([["Self", "self"], ["Total", "total"]]).map(([title, side]) => ({
			title,
			className: "number bar",
			key: name => this.amounts[side].weight[name],
			fill: (name, cell) => {
				const weight = this.amounts[side].weight[name], whole = this.app.costs.weight;
				cell.style.setProperty("--share", String(weight / whole));
				cell.append(element("span", "faint", this.app.format(weight)),
					element("span", "share", formatShare(weight, whole)));
			},
		}));
	}

	/** @returns {Column[]} */
	changeColumns() {
		return /** @type {const} */ ([["Self Δ", "self"], ["Total Δ", "total"]]).map(([title, side]) => {
			/** @param {number} name */
			const compare = name =>
				this.app.compare(this.amounts[side].weight[name], this.amounts[side].second[name]);
			return {
				title,
				className: "number",
				key: name => Math.abs(compare(name).change),
				fill: (name, cell) => {
					const compared = compare(name), { change, noise } = compared;
					cell.title = this.app.describeChange(compared);
					cell.append(element("span", noise ? "" : change > 0 ? "grew" : "shrank",
						(noise && change ? "~ " : "") + signed(change, this.app.format(Math.abs(change)))));
				},
			};
		});
	}

	/**
	 * @param {string} title @param {string} className @param {(name: number) => string} key
	 * @returns {Column}
	 */
	textColumn(title, className, key) {
		return { title, className, key, fill: (name, cell) => {
			cell.title = key(name);
			cell.append(key(name).length > 60 ? withoutTemplates(key(name)) : key(name));
		} };
	}

	show() {
		const { graph, costs, matches } = this.app;
		const { total } = this.amounts = costs.byName();
		const keys = graph.data.names.symbol.map((_, name) => this.sorted.key(name));
		const sign = this.descending ? -1 : 1;

		this.order = [...keys.keys()].filter(name => (total.weight[name] || total.second[name]) &&
			graph.kind(name) !== Kind.THREAD && (!matches || matches.names[name]));
		this.order.sort((a, b) => keys[a] < keys[b] ? -sign : keys[a] > keys[b] ? sign :
			total.weight[b] - total.weight[a]);
		byId("columns").replaceChildren(...this.columns.map(column => this.heading(column)));
		this.list.fill(this.order.length, index => this.row(this.order[index]));
		this.scroller.scrollTop = 0;
		this.select(total.weight[this.selected] || total.second[this.selected] ? this.selected :
			this.order[0] ?? 0);
	}

	/** @param {Column} column */
	heading(column) {
		const button = element("button", "", column.title);
		const heading = element("th", column.className.replace(" bar", ""), button);
		if (column === this.sorted)
			heading.ariaSort = this.descending ? "descending" : "ascending";
		button.onclick = () => {
			this.descending = column === this.sorted ? !this.descending :
				typeof column.key(0) === "number";
			this.sorted = column;
			this.selected = 0;
			this.show();
			this.scroller.focus();
		};
		return heading;
	}

	/** @param {number} name */
	row(name) {
		const row = element("tr", "", ...this.columns.map(column => {
			const cell = element("td", column.className);
			column.fill(name, cell);
			return cell;
		}));
		row.ariaSelected = String(name === this.selected);
		row.onclick = () => this.select(name);
		row.ondblclick = () => this.app.focusOn(name, "flame");
		return row;
	}

	/** @param {number} name */
	select(name) {
		const index = this.order.indexOf(name);
		const { self, total } = this.amounts;

		this.selected = name;
		this.list.body.querySelector("[aria-selected=true]")?.setAttribute("aria-selected", "false");
		if (index >= 0 && index < this.list.body.childElementCount + FARTHEST_JUMP) {
			this.list.reach(index)?.setAttribute("aria-selected", "true");
			this.list.reach(index)?.scrollIntoView({ block: "nearest" });
		}
		this.showNeighbours(this.callers, true);
		this.showNeighbours(this.callees, false);
		this.app.describe({ name, weight: total.weight[name], second: total.second[name] },
			self.weight[name]);
	}

	/** @param {LazyList} list @param {boolean} inverted */
	showNeighbours(list, inverted) {
		const { app } = this;
		const tree = new Tree(app.costs, inverted, this.selected);
		const branches = this.selected ? tree.children(tree.root) : [];

		list.fill(branches.length, index => {
			const { name, weight } = branches[index];
			const button = element("button", "neighbour bar",
				element("span", "share", formatShare(weight, tree.root.weight)),
				element("span", "", withoutTemplates(app.graph.symbol(name))),
				element("span", "faint", app.format(weight)));
			button.title = app.graph.fullName(name);
			button.style.setProperty("--share", String(weight / tree.root.weight));
			button.onclick = () => {
				this.select(name);
				this.scroller.focus();
			};
			return button;
		});
	}

	/**
	 * Returns whether the key did something.
	 * @param {string} key
	 */
	press(key) {
		/** @type {Record<string, number | undefined>} */
		const steps = { ArrowUp: -1, ArrowDown: 1, PageUp: -20, PageDown: 20, Home: -Infinity };
		const step = steps[key];
		if (key === "Enter") {
			this.app.focusOn(this.selected, "flame");
		} else if (step && this.order.length) {
			const index = Math.max(0, this.order.indexOf(this.selected) + step);
			this.select(this.order[Math.min(index, this.order.length - 1)]);
		} else {
			return false;
		}
		return true;
	}
}
