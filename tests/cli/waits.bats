#!/usr/bin/env bats

load common
load scheduler

# total CONDITION: the sum of the periods of the samples that a jq condition selects.
total() {
	jq -s "def under(f): any(.frames[]; .sym == f); [.[] | select($1) | .period] | add // 0" samples
}

dump() {
	trc script --json --no-inline >samples
}

# Time that the hypervisor took from all CPUs. No clock of a running thread counts it.
stolen_ns() {
	awk '$1 == "cpu" { printf "%.0f", $9 * 1e7 }' /proc/stat
}

# assert_adds_up SUM LIFETIME PERCENT STOLEN
assert_adds_up() {
	assert_between "$1" "$(($2 * (100 - $3) / 100 - $4))" "$(($2 * (100 + $3) / 100))"
}

@test "--wall shows sleep, pipe and work as 3:2:1, and adds up to the lifetime" {
	need_root
	local tid lifetime_ns feeder stolen
	stolen=$(stolen_ns)
	trc record --wall -- stalls >truth
	stolen=$(($(stolen_ns) - stolen))
	read -r tid lifetime_ns feeder <truth
	dump
	assert_near "$(total '.event == "off-cpu" and under("doze") and under("main")')" 600000000 2
	assert_near "$(total '.event == "off-cpu" and under("listen_in")')" 400000000 20
	assert_near "$(total '.event == "cpu-clock" and under("compute")')" 200000000 8
	assert_adds_up "$(total ".tid == $tid and under(\"main\")")" "$lifetime_ns" 2 "$stolen"
	assert_equal "$(stat_of lost)" 0

	trc export -f folded >stacks
	grep -E ';main;doze;.*;do_nanosleep;schedule;__schedule;\[blocked\] ' stacks
	assert_equal "$(grep -oE '[^;]*;\[(blocked|runnable)\]' stacks | cut -d ';' -f 1 | sort -u | xargs)" \
		"__schedule schedule_tail"
	jq -se "map(select(.event == \"off-cpu\" and .period > 300000000 and .tid == $tid) | .fields) |
		.[0].waker_comm == \"[interrupt]\" and
		.[1].waker_comm == \"feeder\" and .[1].waker_tid == $feeder and .[1].waker_pid == $tid" samples
}

# bats test_tags=core
@test "each wait is a sample, with frame pointers too" {
	need_root
	trc record --call-graph fp -e off-cpu -- naps-fp 50 2000 tell >blocked
	dump
	assert_equal "$(jq -s 'map(select(any(.frames[]; .sym == "do_nanosleep"))) | length' samples)" \
		"$(<blocked)"
	jq -se 'all(.period == .fields.length and .fields.waits == 1)' samples
	assert_between "$(total true)" 50000000 5000000000
}

@test "runq agrees with schedstat, and names who held the CPU" {
	need_root
	local tid waits waited_ns
	trc record -e runq -- contend 3 150 >truth
	trc report --runq --json >waits.json
	assert_equal "$(wc -l <truth)" 3
	while read -r tid waits waited_ns _; do
		assert_near "$(jq ".threads[] | select(.tid == $tid) | .total_ns" waits.json)" "$waited_ns" 2
		assert_between "$(jq ".threads[] | select(.tid == $tid) | .waits" waits.json)" \
			"$waits" "$((waits + 4))"
	done <truth
	dump
	jq -se 'any(.fields.holder_comm == "rival" and .fields.holder_pid == .pid)' samples
	assert_equal "$(jq -c '[.worst[].length_ns]' waits.json)" \
		"$(jq -sc 'map(.period) | sort | reverse | .[:10]' samples)"
	run -0 trc report --runq
	assert_contains "$output" 'Held the CPU'
	assert_contains "$output" "rival (tid $(awk 'END { print $1 }' truth)): "
}

@test "a filter on the period finds the one long wait among 100,000 short ones" {
	need_root
	trc record -g -e off-cpu --filter 'period > 40ms' -- pingpong 50000 50
	dump
	assert_between "$(total 'under("interlude")')" 50000000 1000000000
	jq -se 'all(.period > 40000000 and .period == .fields.length)' samples
	assert_between "$(stat_of filtered)" 20000 110000
	assert_equal "$(($(stat_of samples) + $(stat_of filtered)))" "$(stat_of count)"
}

@test "short waits are sampled, with true totals and no loss" {
	need_root
	local tid lifetime_ns cpu_ns stolen
	stolen=$(stolen_ns)
	trc record -g -e off-cpu,runq -- pingpong 100000 15 >truth
	stolen=$(($(stolen_ns) - stolen))
	read -r tid lifetime_ns cpu_ns <truth
	dump
	assert_equal "$(stat_of lost)" 0
	assert_adds_up "$(($(total ".tid == $tid") + cpu_ns))" "$lifetime_ns" 2 "$stolen"
	jq -se 'map(select(.event == "runq") | .fields.waits) | add > 195000 and length < 100000' samples
	jq -se 'map(select(.event == "off-cpu" and any(.frames[]; .sym == "interlude"))) |
		length == 1 and .[0].period >= 15000000 and .[0].fields.waits == 1' samples
}

# Threads that are both traced share one timer. Without inheritance, it stops at each switch.
@test "--wall loses nothing on a ping-pong, and adds up" {
	need_root
	local tid lifetime_ns stolen setting
	# Which of the two a sample falls to is chance, so that case needs many.
	for setting in '-F10000 100000' '--no-inherit 20000'; do
		stolen=$(stolen_ns)
		trc record --wall "${setting% *}" -- pingpong "${setting#* }" >truth
		stolen=$(($(stolen_ns) - stolen))
		read -r tid lifetime_ns _ <truth
		dump
		assert_equal "$(stat_of lost)" 0
		assert_adds_up "$(total ".tid == $tid and under(\"main\")")" "$lifetime_ns" 2 "$stolen"
	done
}

# bats test_tags=core
@test "a thread that is blocked from before the start to after the end has its stack" {
	need_root
	start naps 1 100000000
	await is_asleep "$!" naps
	trc record --wall -p "$!" --duration 0.3
	dump
	assert_equal "$(wc -l <samples)" 1
	assert_between "$(total 'under("nap") and under("main") and under("hrtimer_nanosleep")')" \
		290000000 2000000000
	trc record --wall -p "$!" --duration 0.05 --filter 'period > 1000s'
	assert_equal "$(stat_of samples) $(stat_of filtered)" '0 1'
}

@test "a wait that began before the start counts from the start" {
	need_root
	mkfifo pipe
	exec 5<>pipe
	start sh -c 'exec head -n 1 <pipe'
	local pid=$!
	await is_asleep "$pid" head
	sleep 0.5
	local before_ns=${EPOCHREALTIME/[.,]/}000
	trc record -g -e off-cpu -p "$pid" -- sh -c 'sleep 0.2; echo >pipe; sleep 0.1'
	local after_ns=${EPOCHREALTIME/[.,]/}000
	dump
	assert_between "$(total '.fields.waker_comm == "sh" and under("__libc_start_main")')" \
		200000000 "$((after_ns - before_ns))"
}

record_cgroup() {
	trc record -e off-cpu -G "$CGROUP" -- sh -c 'contend 1 1; "$@"' sh "${BELOW_CGROUP[@]}" naps 10 5000
}

@test "a cgroup's waits are its own" {
	need_root
	in_new_cgroup record_cgroup
	dump
	assert_between "$(total '.comm == "naps"')" 50000000 1000000000
	assert_equal "$(total '.comm == "contend"')" 0
}

@test "in a pid namespace, threads and their wakers have trc's pids" {
	need_root
	in_pid_namespace trc record -e off-cpu -- pingpong 100 >truth
	dump
	read -r tid _ <truth
	jq -se "all(.pid == $tid) and any(.tid != $tid and .fields.waker_tid == $tid)" samples
}

@test "report --runq says what to record" {
	need_root
	trc record -e off-cpu -- true
	run -1 trc report --runq
	assert_contains "$output" 'trc record -e runq'
}
