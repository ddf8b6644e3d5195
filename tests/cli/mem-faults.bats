#!/usr/bin/env bats

load common
load scheduler

OWN_PAGES='addr in 0x200000000000..0x2000003e8000'

need_fault_tracepoint() {
	need_root
	[[ $(uname -m) == x86_64 ]] || skip "needs x86-64"
}

assert_accounted() {
	assert_equal "$(($(stat_of samples) + $(stat_of filtered) + $(stat_of lost)))" "$(stat_of count)"
}

# bats test_tags=core
@test "the signature filter keeps the workload's 3000 loads" {
	need_fault_tracepoint
	trc record -e mem-faults -c 1 --filter 'mem_op == load, mem_dtlb > l1_hit' -- faults 4
	assert_equal "$(trc script --filter "$OWN_PAGES" -F ip,sym | grep -o '[a-z]*_page' | uniq -c | xargs)" \
		'3000 load_page'
	assert_between "$(stat_of filtered)" 1000 1200
	assert_accounted
}

@test "each of two events has its own filter, and faults in code are exec" {
	need_fault_tracepoint
	trc record -e mem-faults --filter "mem_op == store, $OWN_PAGES" \
		-e mem-faults --filter 'mem_op == exec' -- faults 2
	trc report --stat --json | jq -e '.events | .[0].samples == 500 and .[1].samples > 0 and
		.[0].count == .[1].count'
	trc script --filter 'mem_op == exec' -F addr,ip >fetches
	# An instruction may straddle two pages.
	awk '$1 == $2 { same++ } END { exit same < NR * 0.8 }' fetches
}

@test "-c takes every Nth fault" {
	need_fault_tracepoint
	trc record -e mem-faults -c 100 -- faults 20
	assert_between "$(stat_of samples)" "$((200 - $(nproc)))" 202
	assert_equal "$(trc script -F period | sort -u | xargs)" 100
}

@test "a ring that overflows loses nothing unaccounted" {
	need_fault_tracepoint
	# shellcheck disable=SC2016
	trc record -e mem-faults -m 1 -- sh -c 'kill -STOP $PPID; faults 300; kill -CONT $PPID'
	assert_between "$(stat_of lost)" 1 301000
	assert_between "$(stat_of count)" 300000 301000
	assert_accounted
}

@test "children count, with whole stacks, and other processes do not" {
	need_fault_tracepoint
	start faults 1000000
	trc record -g -e mem-faults --filter "$OWN_PAGES" -- sh -c 'faults 1; faults 1; true'
	assert_equal "$(stat_of samples)" 2000
	assert_equal "$(trc export -f folded | awk '/;main;touch_pages;load_page[^;]* / { print $NF }')" 1500
	trc record --no-inherit -e mem-faults --filter "$OWN_PAGES" -- sh -c 'faults 1; true'
	assert_equal "$(stat_of samples)" 0
}

@test "pids are trc's, whichever side is in a pid namespace" {
	need_fault_tracepoint
	# shellcheck disable=SC2016
	in_pid_namespace trc record -e mem-faults --filter "$OWN_PAGES" -- sh -c 'echo $$ >pid; exec faults 1'
	assert_equal "$(trc script -F pid | uniq -c | xargs)" "1000 $(<pid)"
	# Without a /proc of its own, the inner process reads its outer pid there.
	# shellcheck disable=SC2016
	trc record -e mem-faults --filter "$OWN_PAGES" -- unshare --pid --fork \
		sh -c 'read -r pid rest </proc/self/stat; echo $pid >pid; exec faults 1'
	assert_equal "$(trc script -F pid | uniq -c | xargs)" "1000 $(<pid)"
}
