// node churn.js SECONDS: generated code, garbage collection and system calls.
const fs = require('fs');

function orders(count) {
	return Array.from({ length: count }, (_, id) => ({
		id,
		customer: `customer-${Math.floor(Math.random() * 500)}`,
		lines: Array.from({ length: id % 7 }, (_, line) => ({ line, price: Math.random() })),
	}));
}

function totals(text) {
	const byCustomer = new Map();
	for (const order of JSON.parse(text)) {
		const key = /\d+/.exec(order.customer)[0];
		byCustomer.set(key, order.lines.reduce((sum, l) => sum + l.price, byCustomer.get(key) ?? 0));
	}
	return [...byCustomer].sort((a, b) => a[1] - b[1]);
}

for (const end = Date.now() + 1000 * Number(process.argv[2]); Date.now() < end; ) {
	totals(JSON.stringify(orders(3000)));
	fs.readFileSync(__filename, 'utf8').split('\n');
}
