/* The call graph, and what a selection of samples costs at each of its nodes. Draws nothing. */

/**
 * Which samples count.
 * @typedef {object} SampleFilter
 * @property {number} metric
 * @property {[number, number] | null} range slices, without the second
 * @property {Set<number>} threads empty for all
 * @property {boolean[]} states
 *
 * Two quantities by node or by name. `weight` gives widths. `second` counts samples, or in a diff
 * is the other profile's weight.
 * @typedef {{weight: Float64Array, second: Float64Array}} Amounts
 */

/** @param {number} count @returns {Amounts} */
function newAmounts(count) {
	return { weight: new Float64Array(count), second: new Float64Array(count) };
}

class Graph {
	/** @param {PageData} data */
	constructor(data) {
		this.data = data;
		this.parent = Int32Array.from(data.nodes.parent);
		this.name = Int32Array.from(data.nodes.name);
		this.size = this.name.length;
		this.firstChild = new Int32Array(this.size);
		this.nextSibling = new Int32Array(this.size);
		for (let node = this.size - 1; node > 0; node--) {
			this.nextSibling[node] = this.firstChild[this.parent[node]];
			this.firstChild[this.parent[node]] = node;
		}
		/** @type {Uint8Array | undefined} */
		this.knownOutermost = undefined;
	}

	/** @param {number} name */
	symbol(name) {
		return this.data.names.symbol[name];
	}

	/** @param {number} name */
	module(name) {
		return this.data.modules[this.data.names.module[name]];
	}

	/** @param {number} name */
	kind(name) {
		return this.data.names.kind[name];
	}

	/** @param {number} name */
	fullName(name) {
		return this.module(name) ? `${this.module(name)}!${this.symbol(name)}` : this.symbol(name);
	}

	/** Marks the nodes with no caller of the same name, so that recursion counts once. */
	outermost() {
		if (this.knownOutermost)
			return this.knownOutermost;

		const marks = new Uint8Array(this.size);
		const open = new Int32Array(this.data.names.symbol.length);
		for (let node = this.firstChild[0]; node;) {
			marks[node] = open[this.name[node]]++ ? 0 : 1;
			if (this.firstChild[node]) {
				node = this.firstChild[node];
				continue;
			}
			for (; node && !this.nextSibling[node]; node = this.parent[node])
				open[this.name[node]]--;
			open[this.name[node]]--;
			node = this.nextSibling[node];
		}
		return this.knownOutermost = marks;
	}

	/**
	 * Adds to each node its callees, except those called `stop`.
	 * @param {Amounts} self @param {number} stop @returns {Amounts}
	 */
	accumulate(self, stop) {
		const weight = self.weight.slice(), second = self.second.slice();
		for (let node = this.size - 1; node > 0; node--) {
			if (this.name[node] !== stop) {
				weight[this.parent[node]] += weight[node];
				second[this.parent[node]] += second[node];
			}
		}
		return { weight, second };
	}

	/**
	 * Marks the nodes whose stacks hold a marked name.
	 * @param {Uint8Array} names
	 */
	stacksWith(names) {
		const marks = new Uint8Array(this.size);
		for (let node = 1; node < this.size; node++)
			marks[node] = marks[this.parent[node]] | names[this.name[node]];
		return marks;
	}
}

/**
 * The part of a cell that lies in a range: a wait counts for as long as it overlaps.
 * @param {Cells} cells @param {number} cell @param {[number, number]} range
 */
function overlap(cells, cell, range) {
	const end = cells.end[cell] + 1, length = cells.length[cell] + 1;
	return Math.max(0, Math.min(end, range[1]) - Math.max(end - length, range[0])) / length;
}

class Costs {
	/** @param {Graph} graph @param {SampleFilter} filter */
	constructor(graph, filter) {
		this.graph = graph;
		this.self = newAmounts(graph.size);
		/* These two ignore the filter's choice of states and of threads, to label its controls. */
		this.byState = STATES.map(() => 0);
		this.byThread = new Float64Array(graph.data.threads.length);

		this.addCells(graph.data.metrics[filter.metric].cells, filter);
		if (graph.data.diff) {
			const other = graph.data.metrics[1 - filter.metric].cells;
			this.self.second.fill(0);
			other.node.forEach((node, cell) => this.self.second[node] += other.weight[cell]);
		}
		this.total = graph.accumulate(this.self, -1);
		this.weight = this.total.weight[0];
		this.second = this.total.second[0];
	}

	/** @param {Cells} cells @param {SampleFilter} filter */
	addCells(cells, { range, threads, states }) {
		for (let cell = 0; cell < cells.node.length; cell++) {
			const part = range ? overlap(cells, cell, range) : 1;
			if (!part)
				continue;

			const weight = cells.weight[cell] * part, state = cells.state[cell];
			if (states[state])
				this.byThread[cells.thread[cell]] += weight;
			if (threads.size && !threads.has(cells.thread[cell]))
				continue;
			this.byState[state] += weight;
			if (states[state]) {
				this.self.weight[cells.node[cell]] += weight;
				this.self.second[cells.node[cell]] += cells.samples[cell];
			}
		}
	}

	byName() {
		const { name, size, data } = this.graph;
		const outermost = this.graph.outermost();
		const self = newAmounts(data.names.symbol.length), total = newAmounts(self.weight.length);
		for (let node = 1; node < size; node++) {
			self.weight[name[node]] += this.self.weight[node];
			self.second[name[node]] += this.self.second[node];
			if (outermost[node]) {
				total.weight[name[node]] += this.total.weight[node];
				total.second[name[node]] += this.total.second[node];
			}
		}
		return { self, total };
	}

	/**
	 * The weight of the marked nodes' own samples.
	 * @param {Uint8Array} nodes
	 */
	weightOf(nodes) {
		return this.self.weight.reduce((sum, weight, node) => sum + weight * nodes[node], 0);
	}
}
