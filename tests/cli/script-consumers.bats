#!/usr/bin/env bats
# Other programs read the default text of `trc script`, with names that break them in perf's.

load common
load consumers

# The number of samples in work(), for each of the awkward threads.
samples_by_thread() {
	trc script --json -i "$TRACE" | jq -r 'select(any(.frames[]; .sym == "work")) | .tid' |
		sort -n | uniq -c | awk '{ print $2, $1 }'
}

@test "--json keeps the names exactly" {
	record_awkward
	trc script --json -i "$TRACE" | iconv -f utf-8 -t utf-8 >samples
	assert_equal "$(jq -sc 'map(select(any(.frames[]; .sym == "work")).comm) | unique' samples)" \
		"$(jq -nc '$ARGS.positional | unique' --args "${AWKWARD_NAMES[@]}")"
}

@test "speedscope gives every thread its own stacks" {
	need_browser speedscope
	record_awkward
	trc script -i "$TRACE" >p.linux-perf.txt
	node "$CONSUMERS/speedscope.js" p.linux-perf.txt
	assert_equal "$(grep ';run;work' p.linux-perf.txt.seen | sed 's/.*tid: \([0-9]*\).*/\1/' | sort -nu)" \
		"$(samples_by_thread | cut -d' ' -f1)"
}

@test "the Firefox Profiler counts every thread's samples" {
	need_firefox_profiler
	record_awkward
	trc script -i "$TRACE" >p.txt
	firefox_functions p.txt >seen
	assert_equal "$(awk -F'\t' '$2 == "work" { print $3 }' seen | sort -n)" \
		"$(samples_by_thread | cut -d' ' -f2 | sort -n)"
}

@test "stackvis collapses every sample" {
	need_npm stackvis
	record_awkward
	trc script -i "$TRACE" | stackcollapse-perf >stacks
	assert_equal "$(sum_lines <stacks)" "$(stat_of samples -i "$TRACE")"
	assert_equal "$(sum_lines 'run[+][^,]*,[^,]*work[+]' <stacks)" "$(samples_by_thread | sum_lines)"
}
