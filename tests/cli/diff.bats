#!/usr/bin/env bats

load common
load report

# changes FIELDS [DIFF ARGUMENT...]
changes() {
	trc diff --json "${@:2}" | jq -r ".events[].rows[] | \"$1\""
}

@test "what grew comes first, and what stayed is unchanged" {
	record_calls trc.data
	record_calls trc.data 50
	run -0 changes '\(.sym) \(.old.weight) \(.new.weight) \(.change_percent) \(.noise)'
	assert_equal "${lines[*]:0:2}" "lex 30 80 50 false add 20 20 0 true"
	run -0 trc diff trc.data trc.data.old --percent-limit 1
	assert_equal "$(grep -v '^#' <<<"$output")" "    -33.33%        80        30  [.] lex"
	assert_contains "$(changes '\(.sym) \(.change)' --children)" "parse 50"
	assert_equal "$(changes '\(.sym) \(.change)' --fold-pats '!lex' | head -1)" "parse 50"
}

@test "functions match by name across builds with other file names" {
	cp "$WORKLOADS/calls" v1
	cp "$WORKLOADS/calls-fp" v2
	CALLS=./v1 record_calls old.trc 10
	CALLS=./v2 record_calls new.trc
	assert_equal "$(changes '\(.sym) \(.change)' old.trc new.trc | grep -v ' 0$')" "lex -10"
	assert_equal "$(changes '\(.dso) \(.change)' old.trc new.trc -s dso | xargs)" "v1 -110 v2 100"
}

@test "--normalize compares the shares of runs of different lengths" {
	for rounds in 1 3; do
		trc record -q -e page-faults -c 1 --filter 'addr in 0x200000000000..0x200001000000' -- faults $rounds
	done
	assert_equal "$(changes '\(.change)' | xargs)" "1500 500"
	assert_equal "$(changes '\(.noise)' --normalize | xargs)" "true true"
}

@test "a change within sampling noise is marked" {
	trc record -q -o old.trc -e page-faults -c 100 -- faults 20
	trc record -q -o near.trc -e page-faults -c 100 -- faults 21
	trc record -q -o far.trc -e page-faults -c 100 -- faults 60
	assert_equal "$(trc diff old.trc near.trc -s comm | awk 'END { print substr($1, 1, 2) }')" "~+"
	assert_equal "$(changes '\(.noise)' old.trc far.trc -s comm)" false
}

@test "-o writes a page, and never over an input" {
	record_calls old.trc
	record_calls new 50
	run -0 trc diff old.trc new -o diff.html
	assert_contains "$(head -c 100 diff.html)" "<html"
	run ! trc diff old.trc new -o new
	assert_equal "$(stat_of samples -i new)" 150
}

@test "traces with no event in common are refused" {
	record_calls old.trc
	trc record -q -o new.trc -e minor-faults -c 1 -- calls
	run -1 trc diff old.trc new.trc
	assert_contains "$output" "old.trc has 100 of page-faults"
	run -2 trc diff old.trc
	assert_contains "$output" "two files"
}
