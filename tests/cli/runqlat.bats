#!/usr/bin/env bats

load common
load scheduler

# Checks waits.json against each line that contend wrote to the file "truth".
agrees_with_schedstat() {
	local tid waits waited_ns
	assert_equal "$(wc -l <truth)" "$1"
	while read -r tid waits waited_ns _; do
		assert_near "$(jq ".threads[] | select(.tid == $tid) | .total_ns" waits.json)" "$waited_ns" 2
		assert_between "$(jq ".threads[] | select(.tid == $tid) | .waits" waits.json)" \
			"$waits" "$((waits + 4))"
	done <truth
}

@test "threads that share a CPU agree with schedstat, and with their own clocks" {
	need_root
	trc runqlat --json -- contend 4 150 >waits.json 2>truth
	agrees_with_schedstat 4
	read -r tid _ _ not_running_ns <truth
	assert_near "$(jq ".threads[] | select(.tid == $tid) | .total_ns" waits.json)" "$not_running_ns" 10
	assert_equal "$(jq -c '[.threads[].comm] | sort' waits.json)" \
		'["contend","rival","rival","rival","rival"]'
	jq -e '[., .threads[]] | all(.waits == ([.histogram[].count] | add) and
		.p50_ns <= .p99_ns and .p99_ns <= .max_ns and .max_ns < .histogram[-1].to_ns)' waits.json
	jq -e '.total_ns == ([.threads[].total_ns] | add)' waits.json
}

@test "a wait stays whole when its thread moves to another CPU" {
	need_root
	trc runqlat --json -- contend "$(($(nproc) > 8 ? 63 : 4 * $(nproc) + 1))" 100 roam >waits.json 2>truth
	agrees_with_schedstat "$(jq '.threads | length - 1' waits.json)"
}

@test "waits after wakeups of a running process agree with schedstat exactly" {
	need_root
	mkfifo pipe
	exec 5<>pipe
	start sh -c 'exec cat <pipe >echoed'
	local pid=$! before after
	await is_asleep "$pid" cat
	read -ra before <"/proc/$pid/schedstat"
	# shellcheck disable=SC2016
	trc runqlat --json -p "$pid" -- sh -c \
		'for i in 1 2 3 4 5; do echo >pipe; until [ "$(wc -l <echoed)" = $i ]; do sleep 0.01; done; done; sleep 0.1' >waits.json
	read -ra after <"/proc/$pid/schedstat"
	assert_equal "$(jq -c '[.threads[] | [.tid, .waits, .total_ns]]' waits.json)" \
		"[[$pid,$((after[2] - before[2])),$((after[1] - before[1]))]]"
	assert_between "$(jq .waits waits.json)" 5 20
}

# bats test_tags=core
@test "the text has the figures and a histogram, for each thread on request" {
	need_root
	run -0 trc runqlat -- naps 20 100
	[[ $output =~ All\ threads:\ [0-9]+\ waits,\ total\ .*,\ p50\ .*,\ p99\ .*,\ max\  ]]
	assert_contains "$output" '########'
	refute_contains "$output" '(tid'
	run -0 trc runqlat --per-thread -- naps 20 100
	assert_contains "$output" 'naps (tid '
}

@test "intervals print COUNT times, and a command's status is passed on" {
	need_root
	trc runqlat 0.1 3 --json -- naps 100000 1000 >waits.json
	assert_equal "$(wc -l <waits.json)" 3
	jq -se '.[2].start_ns == .[0].duration_ns + .[1].duration_ns and ([.[].waits] | add > 3)' waits.json
	run -7 trc runqlat -- sh -c 'exit 7'
}

@test "a full table is reported, and the total stays whole" {
	need_root
	trc runqlat --json --max-threads 1 -- sh -c 'contend 6 30 >truth' >waits.json 2>messages
	assert_contains "$(<messages)" 'the table of threads was full'
	jq -e '.unlisted_waits > 0 and .waits == .unlisted_waits + ([.threads[].waits] | add)' waits.json
	jq -e ".total_ns >= $(awk '{ sum += $3 } END { printf "%.0f", sum }' truth)" waits.json
}

@test "the system's waits include a command's, and never the idle task's" {
	need_root
	trc runqlat --json -a -- contend 3 150 >waits.json 2>truth
	agrees_with_schedstat 3
	jq -e 'all(.threads[]; .comm | startswith("swapper") | not)' waits.json
}

@test "--no-inherit leaves out new threads" {
	need_root
	trc runqlat --json --no-inherit -- contend 2 10 >waits.json
	assert_equal "$(jq -c '[.threads[].comm]' waits.json)" '["contend"]'
}

watch_cgroup() {
	trc runqlat --json -G "$CGROUP" -- sh -c 'naps 5 100; "$@"' sh "${BELOW_CGROUP[@]}" contend 3 150 \
		>waits.json 2>truth
}

@test "a cgroup takes in those below it, and nothing else" {
	need_root
	in_new_cgroup watch_cgroup
	agrees_with_schedstat 3
	refute_contains "$(jq -c '[.threads[].comm]' waits.json)" naps
}

@test "pids are those of trc's own namespace" {
	need_root
	in_pid_namespace trc runqlat --json -- contend 3 150 >waits.json 2>truth
	agrees_with_schedstat 3
	jq -e 'all(.threads[]; .pid == 2)' waits.json
}

@test "bad arguments and missing privileges get clear errors" {
	run -2 trc runqlat sleep 1
	assert_contains "$output" '[INTERVAL [COUNT]] [-- CMD...]'
	run -2 trc runqlat 1 0
	run -2 trc runqlat 1ms
	enter_user_dir
	run -1 as_user trc runqlat -- touch ran
	assert_contains "$output" 'as root'
	[[ ! -e ran ]]
}
