/* The header, the toolbar and the keyboard. */

/** @param {PageData} data */
function showHeader({ title, facts, trust }) {
	/* The recorder's own options matter less than the command that it ran. */
	const command = title.replace(/^.*? -- /s, "");
	document.title = `${command} – trc`;
	byId("title").textContent = command;
	byId("title").title = title;
	byId("facts").textContent = byId("facts").title = facts.filter(Boolean).join(" · ");
	byId("trust").replaceChildren(
		...trust.map(({ text, warning }) => element("li", warning ? "warning" : "", text)));
}

/** @param {App} app */
function showLegend({ data, palette }) {
	/** @param {number} kind */
	const frame = kind => palette.frame(kind, "", "");
	const entries = data.diff ?
		{ "grew": palette.change(1), "shrank": palette.change(-1), "within noise": palette.change(0) } :
		{
			"user code, by module": frame(Kind.USER), "kernel": frame(Kind.KERNEL),
			"generated code": frame(Kind.JIT), "blocked": frame(Kind.BLOCKED),
			"runnable": frame(Kind.RUNNABLE), "thread or group": frame(Kind.THREAD),
			"search match": palette.match,
		};
	/* A diff cannot be read without its legend. */
	for (const id of data.diff ? ["legend", "states"] : ["legend"]) {
		byId(id).replaceChildren(
			...Object.entries(entries).map(([text, colour]) => element("span", "", swatch(colour), text)));
	}
}

/**
 * A switch and a total for each state, where the metric has several.
 * @param {App} app
 */
function showStates(app) {
	const holder = byId("states");
	if (app.data.diff)
		return;
	if (holder.dataset.metric !== String(app.filter.metric)) {
		const present = new Set(app.metric().cells.state);
		holder.dataset.metric = String(app.filter.metric);
		holder.replaceChildren(...STATES.map((text, state) => {
			const box = Object.assign(element("input", ""), { type: "checkbox", checked: true });
			box.style.accentColor = `var(--${text})`;
			box.onchange = () => {
				app.filter.states[state] = box.checked;
				app.refilter();
				app.timeline.draw();
			};
			return Object.assign(element("label", "", box, text, element("span", "faint")),
				{ hidden: present.size < 2 || !present.has(state) });
		}));
	}
	app.costs.byState.forEach((weight, state) =>
		holder.children[state].lastElementChild?.replaceChildren(app.format(weight)));
}

/**
 * A button for each restriction, which lifts it.
 * @param {App} app
 */
function showChips(app) {
	const { filter, timeline } = app;
	const [thread] = [...filter.threads].map(index => app.data.threads[index]);
	/** @param {string} text @param {() => void} lift */
	const chip = (text, lift) => Object.assign(element("button", "chip", element("span", "", text)), {
		title: `Remove: ${text}`,
		onclick: () => {
			lift();
			app.refilter();
		},
	});
	const chips = [];

	if (filter.range) {
		chips.push(chip(`${filter.range.map(slice => timeline.seconds(slice)).join(" – ")} s`,
			() => filter.range = null));
	}
	if (thread) {
		chips.push(chip(filter.threads.size > 1 ? `${filter.threads.size} threads` :
			`${thread.comm} ${thread.tid}`, () => filter.threads.clear()));
	}
	if (app.focus && app.tab !== "names") {
		const name = withoutTemplates(app.graph.symbol(app.focus));
		chips.push(chip(`${app.tab === "flame" ? "Callees" : "Callers"} of ${name}`, () => app.focus = 0));
	}
	byId("chips").replaceChildren(...chips);
}

/**
 * Returns whether the key did something.
 * @param {App} app @param {string} key
 */
function pressGlobal(app, key) {
	const lastChip = byId("chips").lastElementChild;
	if (TABS[Number(key) - 1]) {
		app.open(TABS[Number(key) - 1]);
	} else if (key === "/") {
		app.search.focus();
		app.search.select();
	} else if (key === "?") {
		typed("help", HTMLDialogElement).showModal();
	} else if (key.toLowerCase() === "n") {
		app.table.selected = app.described;
		app.open("names");
	} else if (key.toLowerCase() === "c") {
		navigator.clipboard?.writeText(app.graph.symbol(app.described));
	} else if (key === "Escape" && app.search.value) {
		app.search.value = "";
		app.find();
	} else if (key === "Escape" && lastChip instanceof HTMLElement) {
		lastChip.click();
	} else {
		return false;
	}
	return true;
}

/** @param {App} app @param {KeyboardEvent} event */
function press(app, event) {
	const { key, target } = event;
	const view = app.tab === "names" ? app.table : app.flame;

	if (event.ctrlKey || event.metaKey || event.altKey || typed("help", HTMLDialogElement).open)
		return;
	if (target === app.search && ["Enter", "Escape", "ArrowDown"].includes(key)) {
		if (key === "Escape" && app.search.value)
			pressGlobal(app, key);
		view.scroller.focus();
		event.preventDefault();
	} else if (target instanceof Element && (target.matches("select, input:not([type=checkbox])") ||
		(key === "Enter" && target.matches("button, summary")))) {
		return;
	} else if (view.press(key) || pressGlobal(app, key)) {
		event.preventDefault();
	}
}

/** @param {App} app */
function connectControls(app) {
	const select = typed("metric", HTMLSelectElement);

	select.append(...app.data.metrics.map(({ name }) => new Option(name)));
	select.selectedIndex = app.filter.metric;
	select.hidden = select.length < 2;
	select.onchange = () => {
		app.filter.metric = select.selectedIndex;
		app.filter.states.fill(true);
		app.refilter();
	};
	for (const tab of TABS)
		byId(`tab-${tab}`).onclick = () => app.open(tab);
	app.search.oninput = oncePerFrame(() => app.find());
	byId("help-open").onclick = () => pressGlobal(app, "?");
	document.onkeydown = event => press(app, event);
	DARK_MODE.onchange = () => {
		app.palette = new Palette();
		showLegend(app);
		app.update();
		app.timeline.draw();
	};
}
