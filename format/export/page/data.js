/* What html.c puts in the page: JSON, deflated, in base64. No name is ever part of the markup. */

/**
 * Samples of one thread with one stack in one slice of time, in columns.
 * @typedef {object} Cells
 * @property {number[]} thread
 * @property {number[]} node
 * @property {number[]} state an index into STATES
 * @property {number[]} end the last slice; stored as the difference from the cell before
 * @property {number[]} length how many slices before that a wait began
 * @property {number[]} samples
 * @property {number[]} weight
 *
 * @typedef {object} Metric
 * @property {string} name
 * @property {boolean} time whether weights are nanoseconds
 * @property {Cells} cells
 *
 * @typedef {object} PageData
 * @property {string} title
 * @property {string[]} facts
 * @property {{text: string, warning: boolean}[]} trust
 * @property {string[]} modules
 * @property {{symbol: string[], module: number[], kind: number[]}} names name 0 is the root's
 * @property {{parent: number[], name: number[]}} nodes node 0 is the root; a parent is stored as
 *	its distance back
 * @property {{pid: number, tid: number, comm: string}[]} threads
 * @property {Metric[]} metrics in a diff, the old profile and the new
 * @property {number} sliceNs
 * @property {number} slices 0 when samples have no times
 * @property {boolean} diff
 * @property {number} [scale] in a diff, what the new weights are multiplied by
 */

/* In the order of enum frame_class in labels.h. */
const Kind = { USER: 0, KERNEL: 1, JIT: 2, THREAD: 3, BLOCKED: 4, RUNNABLE: 5, OTHER: 6 };

/* In the order of enum thread_state in moments.h. */
const STATES = ["running", "runnable", "blocked"];

/** @param {string} base64 @returns {Promise<PageData>} */
async function decodeData(base64) {
	const text = atob(base64);
	const bytes = new Uint8Array(text.length);
	for (let i = 0; i < text.length; i++)
		bytes[i] = text.charCodeAt(i);

	/* Older type checkers do not know this class. */
	const inflate = new (/** @type {any} */ (window).DecompressionStream)("deflate");
	const stream = new Blob([bytes]).stream().pipeThrough(inflate);
	/** @type {PageData} */
	const data = await new Response(stream).json();
	const { parent } = data.nodes;
	for (let node = 0; node < parent.length; node++)
		parent[node] = node - parent[node];
	for (const { cells: { end } } of data.metrics) {
		for (let cell = 1; cell < end.length; cell++)
			end[cell] += end[cell - 1];
	}
	if (data.diff)
		data.metrics[1].cells.weight = data.metrics[1].cells.weight.map(each => each * (data.scale ?? 1));
	return data;
}
