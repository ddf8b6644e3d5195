// perfview.js [--thread-time] <TEXT: a model of how PerfView, which runs only on Windows, reads
// perf's text. Prints a line of "TID<tab>root;...;leaf<tab>NS" for each sample that it would show,
// and fails wherever PerfView would stop early or throw.
const assert = require("assert");
const fs = require("fs");

const threadTime = process.argv[2] === "--thread-time";
const HEADER = /^ +(\d+)\/(\d+) +\[(\d+)\] +(\d+)\.(\d+): +(?:\d+ +)?[^:]*:(.*)$/;

function parseFrame(line) {
	const [, symbol, module] = /^\t *[0-9a-f]+ (.*) \(([^(]*)\)$/.exec(line);
	const bare = text => text.replace(/^\[(.*)\]$/, "$1");
	assert(bare(symbol) && bare(module) && module.length < 256, line);
	assert(!module.endsWith(".map") || / \[\S+\] /.test(symbol), `would be swapped: ${line}`);
	return `${bare(module).replace(/.*\//, "")}!${bare(symbol)}`;
}

function parseEvent(block) {
	const [header, ...frames] = block.split("\n");
	// The name ends where the first thing that looks like ids begins.
	const end = header.search(/^[:-]/.test(header) ? /\s/ : /(^|\s+)\d+(\/\d| +\[)/);
	const [, , tid, cpu, seconds, fraction, tail] = HEADER.exec(header.slice(end));
	assert(end > 0 && tail.length < 256, header);
	return {
		tid, cpu, tail,
		time: BigInt(seconds + fraction.padEnd(9, "0")),
		stack: frames.map(parseFrame).reverse(),
	};
}

const lastOnCpu = new Map(), blocked = new Map();
let now = 0n;

function emit({ tid, stack, time }) {
	const leaf = threadTime ? [blocked.has(tid) ? "BLOCKED_TIME" : "CPU_TIME"] : [];
	console.log(`${tid}\t${[...stack, ...leaf].join(";")}\t${now - time}`);
}

for (const event of fs.readFileSync(0, "latin1").split("\n\n").filter(Boolean).map(parseEvent)) {
	assert(event.time >= now, "time goes back");
	now = event.time;
	if (!event.tail.startsWith("sched_switch")) {
		if (lastOnCpu.has(event.cpu))
			emit(lastOnCpu.get(event.cpu));
		lastOnCpu.set(event.cpu, event);
	} else if (threadTime) {
		const [, from, to] = /^sched_switch: prev_comm=\S+ prev_pid=(\d+) .* next_pid=(\d+) /.exec(event.tail);
		if (!blocked.has(from))
			blocked.set(from, event);
		if (blocked.has(to))
			emit(blocked.get(to));
		blocked.delete(to);
	}
}
blocked.forEach(emit);
