/* The flame graph: a tree drawn from the top down, each branch as wide as its weight. */

/** @typedef {{branch: Branch, x: number, width: number}} Box */

const ROW_HEIGHT = 19;
const NARROWEST_BOX = 0.75;

class Flame {
	/** @param {App} app @param {Tree} tree */
	constructor(app, tree) {
		this.app = app;
		this.scroller = byId("flame");
		this.extent = byId("flame-extent");
		this.canvas = typed("flame-canvas", HTMLCanvasElement);
		this.tree = tree;
		/**
		 * Each zoom so far, as a path, so that it outlasts a change of filter.
		 * @type {number[][]}
		 */
		this.zooms = [];
		this.zoomed = tree.root;
		/**
		 * Where the keyboard is.
		 * @type {Branch | null}
		 */
		this.cursor = null;
		/** @type {Branch | null} */
		this.hovered = null;
		/**
		 * By depth, from left to right.
		 * @type {Box[][]}
		 */
		this.rows = [];

		const redraw = oncePerFrame(() => this.draw());
		/** @param {Branch | null} branch */
		const hover = branch => {
			if (branch === this.hovered)
				return;
			this.hovered = branch;
			this.canvas.style.cursor = branch ? "pointer" : "";
			this.describe();
			redraw();
		};
		this.scroller.addEventListener("scroll", redraw);
		this.canvas.addEventListener("pointermove", event => hover(this.branchAt(event)));
		this.canvas.addEventListener("pointerleave", () => hover(null));
		this.canvas.addEventListener("click", event => this.zoomTo(this.branchAt(event)));
		new ResizeObserver(() => this.layOut()).observe(this.scroller);
	}

	/** @param {Tree} tree */
	show(tree) {
		const alike = tree.inverted === this.tree.inverted && tree.focus === this.tree.focus;
		if (!alike) {
			this.zooms = [];
			this.scroller.scrollTop = 0;
		}
		this.tree = tree;
		this.cursor = alike && this.cursor ? tree.follow(this.cursor.path()) : null;
		this.hovered = null;
		this.layOut();
	}

	layOut() {
		const width = this.extent.clientWidth;
		if (!width)
			return;

		this.zoomed = this.tree.follow(this.zooms[this.zooms.length - 1] ?? []);
		this.rows = [];
		for (let at = /** @type {Branch | null} */ (this.zoomed); at?.weight; at = at.parent)
			this.rows[at.depth] = [{ branch: at, x: 0, width }];

		const scale = width / this.zoomed.weight;
		for (let row = this.rows[this.zoomed.depth] ?? []; row.length;) {
			row = row.flatMap(box => this.boxesUnder(box, scale));
			this.rows.push(row);
		}
		this.extent.style.height = `${this.rows.length * ROW_HEIGHT}px`;
		this.canvas.style.height = `${this.scroller.clientHeight}px`;
		this.describe();
		this.draw();
	}

	/** @param {Box} box @param {number} scale */
	boxesUnder({ branch, x }, scale) {
		/** @type {Box[]} */
		const boxes = [];
		for (const child of this.tree.children(branch)) {
			const width = child.weight * scale;
			if (width < NARROWEST_BOX)
				break;
			boxes.push({ branch: child, x, width });
			x += width;
		}
		return boxes;
	}

	draw() {
		const { clientHeight, scrollTop } = this.scroller;
		const context = freshContext(this.canvas, this.extent.clientWidth, clientHeight);
		const first = Math.floor(scrollTop / ROW_HEIGHT);
		for (const row of this.rows.slice(first, first + clientHeight / ROW_HEIGHT + 2)) {
			for (const box of row)
				this.drawBox(context, box, box.branch.depth * ROW_HEIGHT - scrollTop);
		}
	}

	/** @param {CanvasRenderingContext2D} context @param {Box} box @param {number} y */
	drawBox(context, { branch, x, width }, y) {
		const { app } = this;
		const left = Math.round(x), inner = Math.max(1, Math.round(x + width) - left - 1);
		const matched = app.matches?.names[branch.name];

		context.globalAlpha = branch.depth < this.zoomed.depth || (app.matches && !matched) ? 0.45 : 1;
		context.fillStyle = matched ? app.palette.match : app.colourOf(branch);
		context.fillRect(left, y, inner, ROW_HEIGHT - 1);
		context.globalAlpha = Math.max(context.globalAlpha, 0.75);
		context.fillStyle = context.strokeStyle = app.palette.ink;
		if (inner > 24) {
			const label = fitName(context, app.graph.symbol(branch.name), inner - 7);
			context.fillText(label, left + 4, y + ROW_HEIGHT / 2);
		}
		if (branch === this.cursor || branch === this.hovered) {
			const line = context.lineWidth = branch === this.cursor ? 2 : 1;
			context.strokeRect(left + line / 2, y + line / 2, inner - line, ROW_HEIGHT - 1 - line);
		}
	}

	/** @param {MouseEvent} event */
	branchAt({ offsetX, offsetY }) {
		const row = this.rows[Math.floor((offsetY + this.scroller.scrollTop) / ROW_HEIGHT)];
		return row?.find(box => offsetX >= box.x && offsetX < box.x + box.width)?.branch ?? null;
	}

	/** The branch that the footer describes. */
	current() {
		return this.hovered ?? this.cursor ?? this.zoomed;
	}

	describe() {
		const branch = this.current();
		const below = this.tree.children(branch).reduce((sum, child) => sum + child.weight, 0);
		this.app.describe(branch, this.tree.inverted || !branch.name ? null : branch.weight - below);
	}

	/** @param {Branch | null} branch */
	zoomTo(branch) {
		if (!branch || branch === this.zoomed)
			return;
		this.zooms = branch.parent ? [...this.zooms, branch.path()] : [];
		this.cursor = branch;
		this.layOut();
		this.reveal(branch);
	}

	/** @param {Branch} branch */
	reveal(branch) {
		const { scroller } = this;
		const top = (branch.depth - 1) * ROW_HEIGHT;
		scroller.scrollTop = Math.min(top,
			Math.max(scroller.scrollTop, top + 4 * ROW_HEIGHT - scroller.clientHeight));
	}

	/**
	 * Where an arrow key leads.
	 * @param {Branch} from @param {string} key
	 */
	neighbour(from, key) {
		if (key === "ArrowUp")
			return from.parent;
		if (key === "ArrowDown")
			return this.rows[from.depth + 1]?.find(box => box.branch.parent === from)?.branch;

		const row = this.rows[from.depth] ?? [];
		return row[row.findIndex(box => box.branch === from) + (key === "ArrowLeft" ? -1 : 1)]?.branch;
	}

	/**
	 * Returns whether the key did something.
	 * @param {string} key
	 */
	press(key) {
		const from = this.cursor ?? this.zoomed;
		if (key.startsWith("Arrow")) {
			this.cursor = this.neighbour(from, key) ?? from;
			this.hovered = null;
			this.reveal(this.cursor);
			this.describe();
			this.draw();
		} else if (key === "Enter") {
			this.zoomTo(from);
		} else if ((key === "Backspace" || key === "Escape") && this.zooms.length) {
			this.zooms.length = key === "Escape" ? 0 : this.zooms.length - 1;
			this.layOut();
		} else {
			return false;
		}
		return true;
	}
}
