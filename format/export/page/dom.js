/* Elements and canvases. Text reaches the document only as text nodes. */

/**
 * @template {HTMLElement} T
 * @param {string} id @param {new () => T} type @returns {T}
 */
function typed(id, type) {
	const found = document.getElementById(id);
	if (!(found instanceof type))
		throw new Error(`the page has no ${id}`);
	return found;
}

/** @param {string} id */
function byId(id) {
	return typed(id, HTMLElement);
}

/**
 * @template {keyof HTMLElementTagNameMap} K
 * @param {K} tag @param {string} className @param {...(Node | string)} children
 */
function element(tag, className, ...children) {
	const made = document.createElement(tag);
	made.className = className;
	made.append(...children);
	return made;
}

/** @param {string} colour */
function swatch(colour) {
	const made = element("span", "swatch");
	made.style.background = colour;
	return made;
}

/**
 * Clears a canvas and matches it to its size on the screen.
 * @param {HTMLCanvasElement} canvas @param {number} width @param {number} height
 */
function freshContext(canvas, width, height) {
	canvas.width = Math.round(width * devicePixelRatio);
	canvas.height = Math.round(height * devicePixelRatio);

	const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
	context.scale(devicePixelRatio, devicePixelRatio);
	context.font = "12px system-ui, sans-serif";
	context.textBaseline = "middle";
	return context;
}

/**
 * Runs `work` before the next frame, once however often it is asked for.
 * @param {() => void} work
 */
function oncePerFrame(work) {
	let waiting = false;
	return () => {
		if (waiting)
			return;
		waiting = true;
		requestAnimationFrame(() => {
			waiting = false;
			work();
		});
	};
}

/* A long list, whose rows are made as it is scrolled towards them. */
class LazyList {
	/** @param {HTMLElement} scroller @param {HTMLElement} body @param {number} step */
	constructor(scroller, body, step) {
		this.body = body;
		this.step = step;
		this.count = 0;
		/** @type {(index: number) => HTMLElement} */
		this.makeRow = () => body;
		scroller.addEventListener("scroll", () => {
			if (scroller.scrollTop + 2 * scroller.clientHeight >= scroller.scrollHeight)
				this.reach(body.childElementCount + step - 1);
		});
	}

	/** @param {number} count @param {(index: number) => HTMLElement} makeRow */
	fill(count, makeRow) {
		this.count = count;
		this.makeRow = makeRow;
		this.body.replaceChildren();
		this.reach(this.step - 1);
	}

	/**
	 * The row at an index, made if need be.
	 * @param {number} index @returns {Element | undefined}
	 */
	reach(index) {
		for (let next = this.body.childElementCount; next <= index && next < this.count; next++)
			this.body.append(this.makeRow(next));
		return this.body.children[index];
	}
}
