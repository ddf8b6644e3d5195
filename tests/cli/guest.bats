#!/usr/bin/env bats
# bats file_tags=guest
# What only a machine of one's own can show: its settings, all its tasks, and its CPUs.

load common
load record

PARANOID=/proc/sys/kernel/perf_event_paranoid
CPU1=/sys/devices/system/cpu/cpu1/online
CGROUP=/sys/fs/cgroup/trc-test

setup() {
	need_guest
	cd "$BATS_TEST_TMPDIR" || return
	export STARTED=()
	echo 3 >$PARANOID
	echo 1 >$CPU1
}

teardown_file() {
	[[ -n ${TRC_GUEST:-} ]] || return 0
	echo 2 >$PARANOID
	echo 1 >$CPU1
}

# Moves to where as_user can run trc and the workloads, whatever perf_event_paranoid allows.
enter_at_paranoid() {
	echo 2 >$PARANOID
	enter_user_dir "${@:2}"
	echo "$1" >$PARANOID
}

# assert_stacks AMONG PATTERN: there are stacks that match AMONG, and all of them match PATTERN.
assert_stacks() {
	trc export -f folded --no-inline >stacks
	grep -E "$1" stacks >among || fail "no stack matches $1: $(head -n 20 stacks)"
	assert_equal "$(grep -vE "$2" among)" ""
}

@test "at perf_event_paranoid 3 an ordinary user is told what to change, and loses no trace" {
	enter_at_paranoid 3 faults
	trc record -q -e page-faults -c 1 -- faults 1
	cp trc.data before
	run -1 as_user trc record -- touch ran
	assert_contains "$output" "perf_event_paranoid"
	[[ ! -e ran ]]
	cmp before trc.data
	chmod a+r trc.data
	run -0 as_user trc report
	assert_contains "$output" load_page
}

@test "at perf_event_paranoid 2 an ordinary user is refused the whole system, but not a command" {
	enter_at_paranoid 2 shares
	run -1 as_user trc record -a -- true
	assert_contains "$output" "perf_event_paranoid"
	as_user trc record -q -g -F 200 -- shares 200
	assert_stacks ';heavy' '^shares;_start;.*;main;outer;heavy'
}

@test "system-wide stacks are whole for old and new processes, and join the kernel's" {
	start taskset -c 0 stacks plain 60000
	trc record -q -a -g -F 200 -- taskset -c 1 stacks kernel 300
	assert_stacks ';case_plain.*;leaf' '^stacks;_start;.*;main;case_plain;middle;leaf'
	assert_stacks '^stacks;.*getppid;.*(do_syscall_64|el0_svc)' '^stacks;_start;.*;main;case_kernel;'
}

@test "a cgroup v2 target has its own tasks, in perf's events and in trc's" {
	mkdir -p $CGROUP/inner
	trc record -q -G trc-test --call-graph fp -e page-faults -c 1 --filter "$FIRST_PAGES" \
		-e off-cpu -- sh -c "
		faults 3; naps 5 2000
		echo 0 >$CGROUP/inner/cgroup.procs
		faults 2; naps 7 2000"
	assert_equal "$(stat_of samples --event page-faults)" 200
	assert_equal "$(stat_of samples --event off-cpu --inc-pats do_nanosleep)" 7
}

@test "tasks outside a cgroup target can be switched while they hold their memory's lock" {
	mkdir -p $CGROUP
	trc record -q -G trc-test -e off-cpu -- sh -c "
		seq 60 | xargs -n 1 -P 6 true
		echo 0 >$CGROUP/cgroup.procs
		naps 3 2000"
	assert_equal "$(stat_of samples --comms naps)" "$(stat_of samples --comms naps,true,xargs)"
	assert_between "$(stat_of samples --comms naps)" 3 100
}

@test "a module that is loaded during the recording is named" {
	[[ ! -e /sys/module/brd ]]
	trc record -q -a -e cpu-clock:k -F 500 --call-graph fp -- sh -c "
		modprobe -d '$TRC_GUEST_KERNEL' brd rd_nr=1 rd_size=65536
		dd if=/dev/zero of=/dev/ram0 bs=1M count=64 oflag=direct status=none"
	run -0 trc script -F ip,sym,dso
	assert_contains "$output" "brd_submit_bio ([brd])"
}

# Once the recorder has found CPU 1, work there has its stacks and its waits.
assert_cpu_joins() {
	echo 1 >$CPU1
	await has_note "came online"
	taskset -c 1 sh -c 'stacks plain 200; naps 6 2000'
	kill -INT "$RECORDER"
	wait "$RECORDER"
	assert_stacks ';case_plain.*;leaf' '^stacks;_start;.*;main;case_plain;middle;leaf'
	assert_equal "$(stat_of samples --event off-cpu --inc-pats '!nap')" 6
}

@test "a CPU that is offline at the start joins a system-wide recording" {
	echo 0 >$CPU1
	start_recorder -a -g -e cpu-clock -F 100 -e off-cpu
	assert_cpu_joins
}

@test "a CPU that goes offline and comes back joins the recording of a process" {
	start_recorder -p $BASHPID -g -e cpu-clock -F 100 -e off-cpu
	echo 0 >$CPU1
	assert_cpu_joins
}

@test "probes have their arguments and their stacks" {
	trc record -q -g -e "usdt:$WORKLOADS/probes:demo:tick" --filter 'arg0 < 10' -- probes 100 >/dev/null
	assert_equal "$(stat_of samples) $(stat_of filtered)" "10 90"
	assert_stacks . '^probes;_start;.*;main'
	trc record -q -e "uprobe:$WORKLOADS/naps:nap" --filter 'arg0 == 1234' -- \
		sh -c 'naps 3 1234; naps 4 1000'
	assert_equal "$(stat_of samples) $(stat_of filtered)" "3 4"
}

@test "a stack leads through this kernel's vDSO" {
	trc record -q -g -e cpu-clock:u -F 500 -- stacks vdso 200
	assert_stacks '__(vdso|kernel)_clock_gettime' '^stacks;_start;.*;main;case_vdso;'
}

@test "kprofile counts calls and ticks" {
	assert_equal "$(trc kprofile --schedule -- naps 20 5000 | awk '$2 == "do_nanosleep" { print $1 }')" 20
	run -0 trc kprofile -- stacks kernel 300
	assert_between "$(awk '$2 == "total" { print $1 }' <<<"$output")" 10 1000
}

@test "traces are left for another machine to read" {
	trc record -q -o /mnt/faults.trc -g -e page-faults -c 1 --filter "$FIRST_PAGES" -- faults 3
	trc record -q -o /mnt/kernel.trc -g -e cpu-clock -F 200 -- stacks kernel 200
	trc export -i /mnt/kernel.trc -f folded --no-inline -o /mnt/kernel.folded
	assert_equal "$(stat_of samples -i /mnt/faults.trc)" 300
}
