# shellcheck shell=bash
# Shared by the scenarios of trc record.

# The address that the workload hits writes to, and the first 100 pages of the workload faults.
export WATCH=(-e mem:0x300000000000/8:w)
export FIRST_PAGES='addr >= 0x200000000000, addr < 0x200000064000'
export ALL_PAGES='addr >= 0x200000000000, addr < 0x2000003e8000'

# start_workload COMMAND...: starts one that waits for the file "go", as $TARGET.
start_workload() {
	start "$@"
	export TARGET=$!
	await test -e ready
}

# start_recorder OPTION...: starts trc record as $RECORDER, and waits until it records.
start_recorder() {
	start trc record "$@" 2>recorder.log
	export RECORDER=$!
	await test -s trc.data
}

# assert_accounted [REPORT OPTION...]
assert_accounted() {
	trc report --stat --json "$@" >stat.json
	jq -e '.complete and all(.events[]; .samples + .filtered + .lost == .count)' stat.json \
		>/dev/null || fail "the counts do not add up: $(<stat.json)"
}

# tally KEY [SCRIPT OPTION...]: "VALUE=COUNT" for each value of a jq path, on one line.
tally() {
	trc script --json "${@:2}" |
		jq -rs "map($1) | group_by(.) | map(\"\(.[0])=\(length)\") | join(\" \")"
}

has_samples() {
	(($(stat_of samples "${@:2}" 2>/dev/null || echo 0) >= $1))
}

is_stopped() {
	[[ $(cat "/proc/$1"/task/*/status) != *$'State:\t'[RSD]* ]]
}

# go_while_stopped FILE: lets the workload go, with the recorder stopped until that file appears.
go_while_stopped() {
	kill -STOP "$RECORDER"
	await is_stopped "$RECORDER"
	touch go
	await test -e "$1"
	kill -CONT "$RECORDER"
}

peak_kib() {
	awk '/^VmHWM/ { print $2 }' "/proc/$1/status"
}

need_two_cpus() {
	taskset -c 0 taskset -c 1 true || skip "needs CPUs 0 and 1"
}

has_note() {
	trc report --header-only 2>&1 | grep -q "$1"
}
