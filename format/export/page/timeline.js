/* A lane for each thread, showing when it ran and waited. Selects threads and a time range. */

/** @typedef {{thread: number, button: HTMLElement, canvas: HTMLCanvasElement}} Lane */

const ALL_THREADS = -1;
const BIN_WIDTH = 2;
const AXIS_HEIGHT = 16;
/* Bins have a layer for each state, and then one for what the search matches. */
const LAYERS = STATES.length + 1;

class Timeline {
	/** @param {App} app */
	constructor(app) {
		this.app = app;
		this.scroller = byId("lanes");
		this.list = new LazyList(this.scroller, byId("threads"), 24);
		this.inputs = [typed("from", HTMLInputElement), typed("to", HTMLInputElement)];
		this.magnify = typed("magnify", HTMLButtonElement);
		/**
		 * The slices on show.
		 * @type {[number, number]}
		 */
		this.view = [0, app.data.slices];
		/** @type {Lane[]} */
		this.lanes = [];
		/**
		 * The current metric's cells, by thread.
		 * @type {number[][]}
		 */
		this.cellsOf = [];
		this.shownMetric = -1;

		byId("timeline").hidden = !app.data.threads.length;
		byId("range").hidden = !app.data.slices;
		for (const input of this.inputs)
			input.onchange = () => this.readInputs();
		this.magnify.onclick = () => {
			this.view = app.filter.range ?? this.view;
			this.update();
			this.draw();
		};
		let width = 0;
		new ResizeObserver(() => {
			if (width !== this.scroller.clientWidth && (width = this.scroller.clientWidth))
				this.draw();
		}).observe(this.scroller);
	}

	/** Makes the lanes of the current metric, heaviest first. */
	build() {
		const { cells } = this.app.metric();
		const weights = this.app.data.threads.map(() => 0);

		this.shownMetric = this.app.filter.metric;
		this.cellsOf = weights.map(() => []);
		cells.thread.forEach((thread, cell) => {
			this.cellsOf[thread].push(cell);
			/* Under --wall all threads weigh their lifetimes: put those that run first. */
			weights[thread] += cells.weight[cell] * (cells.state[cell] ? 1e-6 : 1);
		});

		const order = [...weights.keys()].filter(thread => this.cellsOf[thread].length)
			.sort((a, b) => weights[b] - weights[a]);
		/* A thread has a lane for each name that it had. */
		const count = new Set(order.map(thread => this.app.data.threads[thread].tid)).size;
		this.lanes = [];
		byId("overview").replaceChildren(...this.makeLane(ALL_THREADS,
			`${formatCount(count)} thread${count === 1 ? "" : "s"}`).children);
		this.list.fill(order.length, index =>
			this.makeLane(order[index], this.app.data.threads[order[index]].comm));
	}

	/** @param {number} thread @param {string} label */
	makeLane(thread, label) {
		const about = this.app.data.threads[thread];
		const button = element("button", "", element("span", "", label),
			element("span", "faint tid", about ? String(about.tid) : ""), element("span", "faint"));
		const canvas = element("canvas", "");
		const plot = element("div", "plot", canvas);
		const lane = { thread, button, canvas };

		button.title = about ? `${label}: thread ${about.tid} of process ${about.pid}` : "All threads";
		button.onclick = event => this.pick(thread, event.shiftKey || event.ctrlKey || event.metaKey);
		plot.onpointerdown = event => this.drag(plot, event);
		this.lanes.push(lane);
		this.label(lane);
		if (this.lanes.length > this.list.step + 1)
			requestAnimationFrame(() => this.drawLane(lane));
		return element("div", "lane", button, plot);
	}

	/** @param {number} thread @param {boolean} adding */
	pick(thread, adding) {
		const { threads } = this.app.filter;
		const picked = threads.has(thread) && (adding || threads.size === 1);

		if (!adding || thread === ALL_THREADS)
			threads.clear();
		if (picked)
			threads.delete(thread);
		else if (thread !== ALL_THREADS)
			threads.add(thread);
		this.app.refilter();
	}

	/** @param {HTMLElement} plot @param {PointerEvent} down */
	drag(plot, down) {
		const { left, width } = plot.getBoundingClientRect();
		const [first, last] = this.view;
		/** @param {PointerEvent} event */
		const sliceAt = event =>
			first + (last - first) * Math.min(1, Math.max(0, (event.clientX - left) / width));
		/** @param {PointerEvent} event */
		const moved = event => Math.abs(event.clientX - down.clientX) > 2;
		const refilter = oncePerFrame(() => this.app.refilter());

		if (down.button || !this.app.data.slices)
			return;
		plot.setPointerCapture(down.pointerId);
		plot.onpointermove = event => {
			if (moved(event)) {
				this.setRange(sliceAt(down), sliceAt(event));
				refilter();
			}
		};
		plot.onlostpointercapture = () => plot.onpointermove = plot.onpointerup = null;
		plot.onpointerup = event => {
			if (!moved(event)) {
				this.setRange(first, last);
				refilter();
			}
		};
	}

	/** @param {number} one @param {number} other */
	setRange(one, other) {
		const { slices } = this.app.data;
		const from = Math.min(slices - 1, Math.max(0, Math.round(Math.min(one, other))));
		const to = Math.min(slices, Math.max(from + 1, Math.round(Math.max(one, other))));
		this.app.filter.range = from || to < slices ? [from, to] : null;
	}

	readInputs() {
		const { sliceNs, slices } = this.app.data;
		const [from, to] = this.inputs.map(({ value }, side) =>
			value.trim() ? Number(value) * 1e9 / sliceNs : side * slices);
		if (!isNaN(from + to))
			this.setRange(from, to);
		this.app.refilter();
	}

	/**
	 * A time in seconds, finely enough for what is on show.
	 * @param {number} slice
	 */
	seconds(slice) {
		const perSlice = this.app.data.sliceNs / 1e9;
		const digits = 3 - Math.floor(Math.log10((this.view[1] - this.view[0]) * perSlice));
		return (slice * perSlice).toFixed(Math.min(6, Math.max(0, digits)));
	}

	/** Follows a change of the filter. */
	update() {
		const { filter: { range, metric }, data: { slices } } = this.app;
		const [from, to] = range ?? [0, slices];
		const outgrown = from < this.view[0] || to > this.view[1];
		const rebuild = metric !== this.shownMetric;

		if (outgrown)
			this.view = [0, slices];
		if (rebuild)
			this.build();
		if (outgrown || rebuild)
			this.draw();

		const [first, last] = this.view;
		this.magnify.disabled = from === first && to === last;
		this.scroller.classList.toggle("ranged", !this.magnify.disabled);
		this.scroller.style.setProperty("--left", `${100 * (from - first) / (last - first)}%`);
		this.scroller.style.setProperty("--right", `${100 * (last - to) / (last - first)}%`);
		this.inputs[0].value = this.seconds(from);
		this.inputs[1].value = this.seconds(to);
		this.lanes.forEach(lane => this.label(lane));
	}

	/** @param {Lane} lane */
	label({ thread, button }) {
		const { costs: { byThread }, filter } = this.app;
		const weight = thread === ALL_THREADS ? byThread.reduce((a, b) => a + b, 0) : byThread[thread];
		button.ariaPressed = String(filter.threads.has(thread));
		button.lastElementChild?.replaceChildren(this.app.format(weight));
	}

	draw() {
		this.lanes.forEach(lane => this.drawLane(lane));
	}

	/**
	 * A lane's weight in `count` bins of LAYERS each.
	 * @param {number} thread @param {number} count
	 */
	bin(thread, count) {
		const { cells, time } = this.app.metric();
		const own = this.cellsOf[thread], matched = this.app.matches?.nodes;
		const { filter: { states }, data: { sliceNs } } = this.app;
		const bins = new Float64Array(count * LAYERS);
		const first = this.view[0], scale = count / (this.view[1] - first);

		for (let i = 0; i < (own ?? cells.node).length; i++) {
			const cell = own ? own[i] : i, weight = cells.weight[cell];
			if (!states[cells.state[cell]])
				continue;

			/* A sample of a clock stands for the period that led up to it. */
			const length = Math.max(cells.length[cell] + 1, time ? weight / sliceNs : 0) * scale;
			const end = (cells.end[cell] + 1 - first) * scale, start = end - length;
			const layer = matched?.[cells.node[cell]] ? LAYERS - 1 : cells.state[cell];
			for (let bin = Math.max(0, Math.floor(start)); bin < end && bin < count; bin++)
				bins[bin * LAYERS + layer] += weight * (Math.min(end, bin + 1) - Math.max(start, bin)) / length;
		}
		return bins;
	}

	/** @param {Lane} lane */
	drawLane({ thread, canvas }) {
		const { clientWidth: width, clientHeight: height } = canvas;
		const { palette, data: { slices, sliceNs } } = this.app;
		if (!width || !slices)
			return;

		const context = freshContext(canvas, width, height);
		const room = height - (thread === ALL_THREADS ? AXIS_HEIGHT : 0) - 2;
		const count = Math.ceil(width / BIN_WIDTH), bins = this.bin(thread, count);
		const colours = [...palette.states, palette.match];
		/* A full lane is a thread that is always there, or else the lane's own peak. */
		let full = this.app.metric().time ? (this.view[1] - this.view[0]) * sliceNs / count : 0;
		if (!full || thread === ALL_THREADS) {
			for (let at = 0; at < bins.length; at += LAYERS)
				full = Math.max(full, bins.subarray(at, at + LAYERS).reduce((a, b) => a + b));
		}

		context.fillStyle = palette.panel;
		context.fillRect(0, height - 2 - room, width, room);
		for (let bin = 0; bin < count; bin++) {
			let used = 0;
			for (const layer of [LAYERS - 1, ...STATES.keys()]) {
				const weight = bins[bin * LAYERS + layer];
				const tall = Math.min(room - used, weight && Math.max(1, room * weight / full));
				used += tall;
				context.fillStyle = colours[layer];
				context.fillRect(bin * BIN_WIDTH, height - 2 - used, BIN_WIDTH, tall);
			}
		}
		if (thread === ALL_THREADS)
			this.drawAxis(context, width);
	}

	/** @param {CanvasRenderingContext2D} context @param {number} width */
	drawAxis(context, width) {
		const [from, to] = this.view.map(slice => slice * this.app.data.sliceNs / 1e9);
		const least = (to - from) * 80 / width, decade = 10 ** Math.floor(Math.log10(least));
		const step = decade * ([1, 2, 5].find(times => times * decade >= least) ?? 10);
		const digits = Math.max(0, -Math.floor(Math.log10(step) + 1e-9));

		context.font = "11px system-ui, sans-serif";
		context.fillStyle = this.app.palette.faint;
		for (let tick = Math.ceil(from / step); tick * step < to; tick++) {
			const x = Math.round((tick * step - from) / (to - from) * width);
			const label = `${(tick * step).toFixed(digits)} s`;
			context.fillRect(x, AXIS_HEIGHT - 8, 1, 8);
			if (x + 4 + context.measureText(label).width < width)
				context.fillText(label, x + 4, AXIS_HEIGHT / 2);
		}
	}
}
