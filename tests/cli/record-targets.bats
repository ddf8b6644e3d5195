#!/usr/bin/env bats
# trc record: what is traced.

load common
load record

teardown_file() {
	rmdir "$(cgroup_mount)/trc-test-$BATS_ROOT_PID"{/inner,} 2>/dev/null || true
}

cgroup_mount() {
	awk '$3 == "cgroup" && $4 ~ /perf_event/ || $3 == "cgroup2" && !path { path = $2 }
		END { print path ? path : "/proc/none" }' /proc/mounts
}

# Records the workload from before its writes until it ends.
record_family() {
	start_recorder "${WATCH[@]}" "$@"
	touch go
	wait "$RECORDER"
	assert_accounted
}

@test "a command is traced with its threads and children, unless --no-inherit" {
	touch go
	trc record -q "${WATCH[@]}" -- hits family 5
	assert_equal "$(tally .comm)" "child=5 hits=5 newer=5 older=5"
	trc record -q --no-inherit "${WATCH[@]}" -- hits family 5
	assert_equal "$(tally .comm)" "hits=5"
}

# bats test_tags=core
@test "-p traces old and new threads with their names, until the process ends" {
	start_workload hits family 5
	record_family -p "$TARGET"
	assert_equal "$(tally .comm)" "child=5 hits=5 newer=5 older=5"
	assert_equal "$(tally .frames[0].sym)" "hit=20"
}

@test "-p with --no-inherit traces the threads that were there" {
	start_workload hits family 5
	record_family -p "$TARGET" --no-inherit
	assert_equal "$(tally .comm)" "hits=5 older=5"
}

@test "-t traces one thread" {
	start_workload hits family 5
	await grep -q older "/proc/$TARGET"/task/*/comm
	record_family -t "$(grep -l older "/proc/$TARGET"/task/*/comm | cut -d / -f 5)"
	assert_equal "$(tally .comm)" "older=5"
}

@test "a filter holds for the threads and children of a running process" {
	start_workload hits family 5
	record_family -p "$TARGET" --filter "tid != $TARGET"
	assert_equal "$(tally .comm) $(stat_of filtered)" "child=5 newer=5 older=5 5"
}

@test "attaching to 2,000 threads that come and go misses none and samples none twice" {
	need_root
	start_workload hits churn 2000
	ulimit -Sn 1024
	record_family -p "$TARGET"
	assert_equal "$(trc script --json | jq -sc 'group_by(.tid) | [length, (map(length) | unique)]')" "[2000,[2]]"
}

@test "-a sees a process that ran before it, and -C only its CPUs" {
	need_root
	need_two_cpus
	start_workload hits family 5
	trc record -q -a "${WATCH[@]}" --filter "pid == $TARGET" -- \
		sh -c "touch go; tail -s 0.02 -f /dev/null --pid $TARGET"
	assert_equal "$(tally '.comm + " in " + .frames[0].sym')" "hits in hit=5 newer in hit=5 older in hit=5"

	cp "$WORKLOADS/hits" "own-$$"
	trc record -q -C 1 "${WATCH[@]}" --filter "comm == \"own-$$\"" -- \
		sh -c "taskset -c 0 ./own-$$ now 3; taskset -c 1 ./own-$$ now 4"
	assert_equal "$(tally .cpu)" "1=4"
}

@test "-G traces a cgroup and those below it, once" {
	need_root
	local name=trc-test-$BATS_ROOT_PID
	mkdir -p "$(cgroup_mount)/$name/inner" || skip "needs to make a cgroup"
	trc record -q -G "$name/inner,/$name" "${WATCH[@]}" --all-cgroups -- \
		sh -c "hits now 3; echo 0 >$(cgroup_mount)/$name/inner/cgroup.procs; hits now 4"
	assert_equal "$(stat_of samples) $(stat_of samples --filter "cgroup == \"/$name/inner\"")" "4 4"
}

@test "a reused pid gets its new name" {
	need_root
	cp "$WORKLOADS/hits" first
	cp "$WORKLOADS/hits" second
	# shellcheck disable=SC2016 # the inner shell expands it
	unshare --pid --fork --mount-proc trc record -q "${WATCH[@]}" -- sh -c '
		for name in first second; do
			echo 99 >/proc/sys/kernel/ns_last_pid
			./$name now 2
		done'
	assert_equal "$(tally '"\(.pid) \(.comm) \(.frames[0].dso | sub(".*/"; ""))"')" \
		"100 first first=2 100 second second=2"
}

@test "root follows a setuid exec, and an ordinary user is told of it" {
	enter_user_dir hits
	findmnt -n -o OPTIONS -T . | grep -qv nosuid || skip "needs setuid programs here"
	chown 1234 hits
	chmod u+s hits
	start_recorder "${WATCH[@]}" -- ./hits family 5
	await has_note "attached again"
	touch go
	wait "$RECORDER"
	assert_equal "$(tally .frames[0].sym)" "hit=20"

	rm go trc.data
	start as_user trc record -q "${WATCH[@]}" -- ./hits family 5
	await has_note "run trc as root"
	touch go
	wait $!
}

# bats test_tags=guest
@test "a CPU that goes offline and comes back is sampled again" {
	need_guest
	need_two_cpus
	local online=/sys/devices/system/cpu/cpu1/online
	for scope in -a "-p $BASHPID"; do
		rm -f trc.data
		# shellcheck disable=SC2086 # several words
		start_recorder $scope "${WATCH[@]}"
		taskset -c 1 hits now 3
		echo 0 >$online
		echo 1 >$online
		[[ $scope != -a ]] || await has_note "came online"
		taskset -c 1 hits now 4
		kill -INT "$RECORDER"
		wait "$RECORDER"
		assert_equal "$(tally .cpu)" "1=7"
	done
}
