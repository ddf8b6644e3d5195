#!/usr/bin/env bats
# Stored traces: old, cut, damaged and merged. The unit tests try every byte.

load common

record_faults() {
	trc record -q -o "$1" -e page-faults -c 1 -d \
		--filter 'addr in 0x200000000000..0x200000064000' -- faults "$2"
}

# bats test_tags=core
@test "a trace of format 1 opens, whole, with none of its files" {
	local trace=$ROOT/tests/traces/version-1.trc
	run -0 trc report -i "$trace" --stat --json
	assert_equal "$(jq -c '[.complete, .events[0].samples, .events[0].filtered, .events[0].count]' \
		<<<"$output")" '[true,300,2751,3051]'
	trc script -i "$trace" --symfs . --json >samples
	assert_equal "$(jq -r '[.comm, .frames[0:2][].sym] | join(" ")' samples | sort | uniq -c | xargs)" \
		"225 faults-fp load_page.isra.0 main 75 faults-fp store_page main"
	assert_equal "$(jq -r .addr samples | sed -n '1p;$p' | xargs)" "0x200000000000 0x200000063000"
}

@test "a cut trace gives what is whole, and says so" {
	record_faults whole.trc 10
	head -c -10 whole.trc >cut.trc
	run -0 --separate-stderr trc report -i cut.trc --stat --json
	assert_equal "$(jq -c '[.complete, .events[0].samples]' <<<"$output")" '[false,1000]'
	# shellcheck disable=SC2154 # run sets it
	assert_contains "$stderr" "cut short"
}

@test "what is not a trace gets an error that says so" {
	seq 1000 >numbers
	run -1 trc report -i numbers
	assert_contains "$output" "numbers is neither a trace nor a perf.data"
	run -1 trc script
	assert_contains "$output" "cannot open trc.data"
	run -1 trc script -i .
	assert_contains "$output" "is a directory"
}

@test "several inputs merge, earliest first, from any host" {
	record_faults early.trc 2
	record_faults late.trc 3
	assert_equal "$(trc report -i late.trc -i early.trc --stat --json |
		jq -c '[.events[] | .samples, .count == .samples + .filtered + .lost]')" '[500,true]'
	trc script -i late.trc -i early.trc -F time --ns | sort -c -n
	assert_equal "$(stat_of samples -i early.trc -i - --filter 'addr < 0x200000001000' <late.trc)" 5

	trc import -q -i early.trc -i "$ROOT/tests/traces/version-1.trc" -o both.trc
	assert_equal "$(stat_of samples -i both.trc)" 500
	assert_contains "$(trc report -i both.trc --header-only)" example
	assert_equal "$(trc script -i both.trc -G -F sym | cut -d . -f 1 | sort | uniq -c | xargs)" \
		"375 load_page 125 store_page"
}

@test "an event merges though only one input has its addresses" {
	record_faults with.trc 1
	trc record -q -o without.trc -e page-faults -c 100 -- faults 1
	run -0 --separate-stderr trc report -i with.trc -i without.trc --stat --json
	assert_equal "$(jq -c '[.events[].samples]' <<<"$output")" \
		"[$((100 + $(stat_of samples -i without.trc)))]"
	assert_contains "$stderr" "only some inputs"
	run -2 trc script -i with.trc -i without.trc -F addr
}

@test "import keeps the old trace, and leaves it alone if the input is bad" {
	record_faults one.trc 1
	record_faults trc.data 2
	run -1 trc import -i missing
	run -2 trc import -i trc.data
	assert_equal "$(stat_of samples)" 200
	trc import -q -i one.trc
	assert_equal "$(stat_of samples) $(stat_of samples -i trc.data.old)" "100 200"
	assert_equal "$(stat -c %a trc.data)" 600
}
