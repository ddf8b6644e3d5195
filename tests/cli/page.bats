#!/usr/bin/env bats
# The page, in headless Chromium. Each scenario is a function in tests/consumers/page.js.

load common
load consumers

# browse SCENARIO FILE...
browse() {
	node "$CONSUMERS/page.js" "$@"
}

# Writes the page of TRACE, and its samples for the scenario to compare with.
make_page() {
	trc export -i "$TRACE" -o page.html
	trc script --json -i "$TRACE" >samples.json
}

@test "zoom, search, the inverted view, the table and the timeline agree with the samples" {
	need_browser
	record_shares
	make_page
	browse views page.html samples.json
}

@test "names are text, and nothing is loaded" {
	need_browser
	record_awkward
	make_page
	browse names page.html samples.json
}

@test "the three states can be told apart, and a wait counts only inside a range" {
	need_browser
	record_wall
	make_page
	browse states page.html samples.json
}

@test "recursion counts once, and cut stacks are pointed out" {
	need_browser
	record_once deep -e cpu-clock -c 1000000 --call-graph dwarf,4096 -- stacks medium 100
	run -0 make_page
	assert_contains "$output" "stacks are cut short"
	browse recursion page.html samples.json
}

@test "merging samples in slices of time keeps the totals" {
	need_browser
	record_once many -e page-faults -c 1 -- faults 400
	trc export -i "$TRACE" -o page.html
	trc export -i "$TRACE" -o stacks.folded
	browse many page.html stacks.folded
	(($(stat -c %s page.html) < 300000))
}

@test "the page says that its trace was cut short" {
	record_shares
	head -c -20 "$TRACE" >cut.trc
	trc export -i cut.trc -o page.html
	need node
	sed -n 's/.*id="data"[^>]*>\([^<]*\)<.*/\1/p' page.html | base64 -d |
		node -p 'zlib.inflateSync(fs.readFileSync(0)).toString()' >data.json
	assert_contains "$(jq -r '.trust[] | select(.warning).text' data.json)" "cut short"
	refute_contains "$(jq -r '.trust[0].text' data.json)" "none lost"
}

@test "a diff shows what grew, and what is gone" {
	need_browser
	record_once old -e cpu-clock -c 1000000 -g -- sh -c 'shares 200; names 100 a'
	local old=$TRACE
	record_shares
	trc diff "$old" "$TRACE" -o diff.html
	browse diff diff.html
}
