/* How numbers, names and frames look. */

/** @param {number} value */
function threeDigits(value) {
	return value.toFixed(value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2);
}

/** @param {number} count */
function formatCount(count) {
	return Math.round(count).toLocaleString("en-US");
}

/** @param {number} weight @param {boolean} time whether it is in nanoseconds */
function formatWeight(weight, time) {
	if (!weight || (!time && weight < 1e6))
		return formatCount(weight);

	const units = time ? ["ns", "µs", "ms", "s"] : ["", "k", "M", "G", "T", "P"];
	let unit = 0;
	for (; weight >= 999.5 && unit < units.length - 1; unit++)
		weight /= 1000;
	return `${unit ? threeDigits(weight) : Math.round(weight)} ${units[unit]}`;
}

/** @param {number} part @param {number} whole */
function formatShare(part, whole) {
	const percent = whole ? 100 * part / whole : 0;
	return percent && percent < 0.005 ? "<0.01%" : `${percent.toFixed(percent >= 9.995 ? 1 : 2)}%`;
}

/** @param {number} change @param {string} magnitude */
function signed(change, magnitude) {
	return (change > 0 ? "+" : change < 0 ? "−" : "") + magnitude;
}

/**
 * The name with "<…>" for its template arguments.
 * @param {string} name
 */
function withoutTemplates(name) {
	let short = "", depth = 0;
	for (const [token] of name.matchAll(/operator ?(<=>|<<?=?|>>?=?|->)|->|\w+|[^]/g)) {
		if (token === "<" && (depth || /\w$/.test(short)))
			short += depth++ ? "" : "<…>";
		else if (depth)
			depth -= token === ">" ? 1 : 0;
		else
			short += token;
	}
	return depth ? name : short;
}

/**
 * The most telling form of a name that fits: whole, without template arguments, without its outer
 * namespaces, or cut.
 * @param {CanvasRenderingContext2D} context @param {string} name @param {number} width
 */
function fitName(context, name, width) {
	/** @param {string} text */
	const fits = text => text.length * 2 < width && context.measureText(text).width <= width;
	if (fits(name))
		return name;

	/**
	 * The start of `text` that leaves room for `tail`.
	 * @param {string} text @param {string} tail
	 */
	const cut = (text, tail) => {
		let length = Math.floor(text.length * width / context.measureText(text + tail).width);
		while (length > 0 && !fits(text.slice(0, length) + tail))
			length--;
		return text.slice(0, length);
	};
	let text = withoutTemplates(name), owner = "";
	for (let scope; !fits(text) && (scope = /^(\w+(<…>)?|\(anonymous namespace\))::/.exec(text));) {
		owner = scope[1];
		text = text.slice(scope[0].length);
	}
	if (!fits(text)) {
		const start = cut(text, "…");
		return start.length > 1 ? `${start}…` : "";
	}

	/* A method's name alone, such as "run", says little. */
	const start = owner && !text.includes("::") ? cut(owner, `…::${text}`) : "";
	return start.length > 3 ? `${start}…::${text}` : text;
}

/**
 * From 0 to 1, the same for the same text.
 * @param {string} text
 */
function scatter(text) {
	let hash = 0x811c9dc5;
	for (let i = 0; i < text.length; i++)
		hash = Math.imul(hash ^ text.charCodeAt(i), 0x01000193);
	return (Math.imul(hash ^ hash >>> 15, 0x2c1b3c6d) >>> 0) / 2 ** 32;
}

const DARK_MODE = matchMedia("(prefers-color-scheme: dark)");

/* The colours of the moment, for canvases. */
class Palette {
	constructor() {
		const style = getComputedStyle(document.documentElement);
		/** @param {string} name */
		const read = name => style.getPropertyValue(`--${name}`);
		this.dark = DARK_MODE.matches;
		this.ink = read("ink");
		this.faint = read("faint");
		this.rule = read("rule");
		this.panel = read("panel");
		this.match = read("match");
		this.states = STATES.map(read);
	}

	/** @param {number} hue @param {number} saturation @param {number} strength from 0 to 1 */
	tint(hue, saturation, strength) {
		return this.dark ? `hsl(${hue} ${saturation * 0.62}% ${24 + 18 * strength}%)` :
			`hsl(${hue} ${saturation}% ${88 - 22 * strength}%)`;
	}

	/**
	 * A module's frames share a hue.
	 * @param {number} kind @param {string} module @param {string} symbol
	 */
	frame(kind, module, symbol) {
		const strength = 0.3 + 0.5 * scatter(symbol);
		switch (kind) {
		case Kind.USER: return this.tint(14 + 38 * scatter(module), 88, strength);
		case Kind.KERNEL: return this.tint(174, 45, strength);
		case Kind.JIT: return this.tint(96, 50, strength);
		case Kind.RUNNABLE: return this.states[1];
		case Kind.BLOCKED: return this.states[2];
		default: return this.tint(220, 12, 0.1);
		}
	}

	/** @param {number} change from -1, for what went away, to 1, for what is new */
	change(change) {
		const strength = Math.sqrt(Math.abs(change));
		return this.tint(change > 0 ? 5 : 213, Math.min(88, 200 * strength), strength);
	}
}
