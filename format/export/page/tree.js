/* Trees of callees and of callers. They grow only where somebody looks. */

/* Nodes of the graph that have one name and are reached through the same names. */
class Branch {
	/** @param {Branch | null} parent @param {number} name @param {number} depth */
	constructor(parent, name, depth) {
		this.parent = parent;
		this.name = name;
		this.depth = depth;
		this.weight = 0;
		this.second = 0;
		/** @type {number[]} */
		this.nodes = [];
		/**
		 * For each of `nodes`, the node whose amount it carries.
		 * @type {number[]}
		 */
		this.origins = [];
		/** @type {Branch[] | undefined} */
		this.children = undefined;
	}

	/** The names that lead here from the root. */
	path() {
		const names = [];
		for (let at = /** @type {Branch} */ (this); at.parent; at = at.parent)
			names.push(at.name);
		return names.reverse();
	}
}

class Tree {
	/**
	 * @param {Costs} costs
	 * @param {boolean} inverted whether children are callers
	 * @param {number} focus the name at the root, or 0 for whole stacks. Where a stack holds it
	 *	more than once, the deepest call counts.
	 */
	constructor(costs, inverted, focus) {
		const { graph } = costs;
		this.graph = graph;
		this.inverted = inverted;
		this.focus = focus;
		this.root = new Branch(null, focus, 0);
		if (focus) {
			this.amounts = graph.accumulate(costs.self, focus);
			graph.name.forEach((name, node) => name === focus && this.add(this.root, node, node));
		} else {
			this.amounts = inverted ? costs.self : costs.total;
			for (let node = 0; node < (inverted ? graph.size : 1); node++)
				this.add(this.root, node, node);
		}
	}

	/** @param {Branch} branch @param {number} node @param {number} origin */
	add(branch, node, origin) {
		const weight = this.amounts.weight[origin], second = this.amounts.second[origin];
		if (weight || second) {
			branch.nodes.push(node);
			branch.origins.push(origin);
			branch.weight += weight;
			branch.second += second;
		}
	}

	/**
	 * Heaviest first.
	 * @param {Branch} branch
	 */
	children(branch) {
		if (branch.children)
			return branch.children;

		const { name, parent, firstChild, nextSibling } = this.graph;
		/** @type {Map<number, Branch>} */
		const byName = new Map();
		/** @param {number} node @param {number} origin */
		const visit = (node, origin) => {
			let child = byName.get(name[node]);
			if (!child)
				byName.set(name[node], child = new Branch(branch, name[node], branch.depth + 1));
			this.add(child, node, origin);
		};
		branch.nodes.forEach((node, i) => {
			if (this.inverted) {
				const next = branch.name ? parent[node] : node;
				if (next)
					visit(next, branch.origins[i]);
				return;
			}
			for (let callee = firstChild[node]; callee; callee = nextSibling[callee]) {
				if (name[callee] !== this.focus)
					visit(callee, callee);
			}
		});
		branch.nodes = branch.origins = [];
		return branch.children = [...byName.values()].filter(child => child.nodes.length)
			.sort((a, b) => b.weight - a.weight || a.name - b.name);
	}

	/**
	 * The branch at the end of a path, or as far along it as has weight.
	 * @param {number[]} path
	 */
	follow(path) {
		let branch = this.root;
		for (const name of path) {
			const next = this.children(branch).find(child => child.name === name);
			if (!next?.weight)
				break;
			branch = next;
		}
		return branch;
	}
}
