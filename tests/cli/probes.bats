#!/usr/bin/env bats

load common

PROBES=$WORKLOADS/probes
TICK=usdt:$PROBES:demo:tick

# Starts the workload as $SERVER. `ask MODE` then sets $REPORT.
serve() {
	mkfifo requests reports
	probes 100 serve <requests >reports 3>&- &
	SERVER=$!
	STARTED+=("$SERVER")
	exec 5>requests 6<reports
	ask once
}

ask() {
	echo "$1" >&5
	read -r -t 20 REPORT <&6
}

# is on|off NAME
is() {
	trc list -p "$SERVER" | grep -q "^$1 .*:demo:$2 "
}

# has_entries PID: whether that recorder has entries in tracefs.
has_entries() {
	unshare -m sh -c 'mount -t tracefs none /sys/kernel/tracing
		cat /sys/kernel/tracing/uprobe_events' | grep -q "^p:trc_$1_"
}

has_no_entries() {
	! has_entries "$1"
}

@test "only the named probe is on, and every hit has its arguments" {
	need_root
	run -0 --separate-stderr trc record -e "$TICK" -- probes 1000
	assert_equal "$output" "tick 1000 costly 0"
	assert_equal "$(stat_of samples) $(stat_of count)" "1000 1000"
	assert_equal "$(trc script --json | jq -s '[.[].fields | [.arg0, .arg1]] == [range(1000) | [., 0 - .]]')" true
}

@test "arguments of every kind, and a probe with two sites" {
	need_root
	trc record -e "usdt:$PROBES:kinds,usdt:probes:demo:twice" -- probes 0
	assert_equal "$(trc script --json | jq -c '[.fields[]]' | xargs)" "[-7,-2,254,30,40,2.5] [3] [99]"
}

# bats test_tags=core
@test "the filter runs in the kernel, and its drops are counted" {
	need_root
	trc record -e "$TICK" --filter 'arg0 >= 900, arg1 > -950' -e "uprobe:$PROBES:step" \
		--filter 'arg0 in {1, 2}' -- probes 1000
	assert_equal "$(trc report --stat --json | jq -c '[.events[] | [.samples, .filtered, .count]]')" \
		"[[50,950,1000],[2,998,1000]]"
	assert_equal "$(trc report --stat | awk '/LOST_SAMPLES \(BPF\)/ { print $4 }' | tail -n 2 | xargs)" "950 998"
	run -2 trc record -e "$TICK" --filter 'arg2 == 1' -- probes 1
	assert_contains "$output" arg2
}

@test "a filter gives one verdict on each kind of argument, whether or not it tests more" {
	need_root
	all='arg0 == -7, arg1 == -2, arg2 == 254, arg3 == 30, arg4 == 40, arg5 > 2'
	kinds=usdt:probes:demo:kinds
	trc record -e $kinds --filter "$all" -e $kinds --filter "$all, pid > 0" \
		-e $kinds --filter "!(${all//,/ \&\&})" -e usdt:probes:demo:twice --filter 'arg0 == 99' -- probes 0
	assert_equal "$(trc report --stat --json | jq -c '[.events[] | [.samples, .filtered, .count]]')" \
		"[[1,0,1],[1,0,1],[0,1,1],[1,1,2]]"
}

@test "what trc does before the command's exec is not counted" {
	need_root
	trc record -e uprobe:libc:execve --filter 'arg0 == 1' -- true
	assert_equal "$(stat_of count)" 0
}

@test "stacks are whole without frame pointers" {
	need_root
	trc record -g -e "$TICK,uprobe:$PROBES:step" -- probes 10
	assert_equal "$(trc script --json | jq -r '[.frames[].sym] | "\(.[0:2]) \(.[-1])"' | sort -u)" \
		'["step","work"] _start'
}

# bats test_tags=core
@test "new threads, children and the programs they run are traced from their first hit" {
	need_root
	trc record -e "$TICK" -- probes 100 family
	assert_equal "$(trc script --json | jq -sc 'group_by(.tid) | map(length)')" "[100,100,100,100]"
	trc record --no-inherit -e "$TICK" -- probes 100 family
	assert_equal "$(stat_of samples)" 100
}

@test "children keep their probes while their threads come and go" {
	need_root
	[[ $(printf '6.12\n%s\n' "$(uname -r)" | sort -V | head -n 1) == 6.12 ]] || skip "needs Linux 6.12"
	trc record -e "$TICK" -- taskset -c 0 probes 10 storm
	assert_equal "$(stat_of samples)" 200
}

@test "a running process is switched on and off, and no other is" {
	need_root
	serve
	is off tick
	start trc record -e "$TICK" -p "$SERVER"
	await test -s trc.data
	is on tick
	is off costly
	assert_equal "$(probes 100)" "tick 0 costly 0"
	ask family
	assert_equal "$REPORT" "tick 200 costly 0"
	kill -INT "${STARTED[1]}"
	wait "${STARTED[1]}"
	assert_equal "$(stat_of samples)" 400
	is off tick
	has_no_entries "${STARTED[1]}"
}

@test "after SIGKILL the semaphore falls and nothing stays in the kernel" {
	need_root
	serve
	start setsid trc record -e "$TICK,usdt:$PROBES:demo:twice" -p "$SERVER"
	await test -s trc.data
	is on twice
	has_entries "${STARTED[1]}"
	kill -KILL -- "-${STARTED[1]}"
	await has_no_entries "${STARTED[1]}"
	ask once
	assert_equal "$REPORT" "tick 0 costly 0"
	is off twice
}

@test "list -p sees another tracer's probe" {
	need_root
	need bpftrace
	serve
	start unshare -m sh -c "mount -t tracefs none /sys/kernel/tracing
		exec bpftrace -p $SERVER -e 'usdt:$PROBES:demo:costly { @ = count(); }'"
	await is on costly
	is off tick
}

@test "list --probes agrees with readelf" {
	need readelf
	run -0 trc list --probes "$PROBES"
	assert_equal "${#lines[@]}" 4
	assert_contains "$output" "demo:twice  semaphore  sites=2  arg0="
	assert_equal "$(trc list --probes "$PROBES" kinds | grep -o 'arg0.*' | sed 's/ *arg[0-9]*=/ /g')" \
		"$(readelf -n "$PROBES" | grep -A 2 'Name: kinds' | sed -n 's/.*Arguments://p')"
	run -1 trc list --probes "$BATS_TEST_FILENAME"
	assert_contains "$output" "not an ELF file"
}

# bats test_tags=guest
@test "in a cgroup the semaphore follows the members" {
	need_guest
	mkdir /sys/fs/cgroup/probed
	serve
	start trc record -e "$TICK" -G probed
	await test -s trc.data
	is off tick
	echo "$SERVER" >/sys/fs/cgroup/probed/cgroup.procs
	await is on tick
	ask family
	assert_equal "$(probes 100)" "tick 0 costly 0"
	kill -INT "${STARTED[1]}"
	wait "${STARTED[1]}"
	assert_equal "$(stat_of samples)" 400
}

@test "system-wide, every process that runs the file has the probe" {
	need_root
	cp "$PROBES" own
	trc record -a -e usdt:./own:demo:tick -- ./own 100 family
	assert_equal "$(stat_of samples)" 400
}

@test "-D switches a probe on late, in children that came before too" {
	need_root
	# shellcheck disable=SC2016 # the inner shell expands it
	trc record -D 300 -e "$TICK" -- sh -c '{
		until trc list -p "$(pgrep -P $$ -x probes)" | grep -q ^on; do sleep 0.05; done
		sleep 0.2; echo once; } | probes 7 serve'
	assert_between "$(stat_of samples)" 7 7
}

@test "a path may hold blanks, colons and number signs" {
	need_root
	cp "$PROBES" 'a b:c#d'
	trc record -e 'usdt:./a b:c#d:demo:tick' -- './a b:c#d' 5
	assert_equal "$(stat_of samples)" 5
}

@test "pids are right in a pid namespace" {
	need_root
	unshare -pf --mount-proc trc record -e "$TICK" -- sh -c 'echo $$ >pid; exec probes 5'
	assert_equal "$(trc script --json | jq .pid | uniq -c | xargs)" "5 $(<pid)"
}

@test "Python's collections" {
	need_root
	trc list --probes /usr/bin/python3 | grep -q gc__start || skip "needs a python3 with probes"
	trc record -e usdt:/usr/bin/python3:python:gc__start --filter 'arg0 == 1' -- \
		/usr/bin/python3 -IS -c 'import gc; gc.disable(); [gc.collect(1) for _ in range(70)]'
	assert_between "$(stat_of samples)" 70 72
}

@test "C++ throws" {
	need_root
	need c++
	trc list --probes libstdc++ | grep -q :throw || skip "needs a libstdc++ with probes"
	c++ -O1 -x c++ -o thrower - <<<'
		template <class A, class B> __attribute__((noinline)) void fail(int i) { throw i; }
		int main() { for (int i = 0; i < 9; i++) try { fail<int, char>(i); } catch (int) {} }'
	trc record -g -e usdt:libstdc++:libstdcxx:throw,'uprobe:./thrower:fail<int, char>' -- ./thrower
	assert_equal "$(trc script --json | jq -c '[.frames[0].sym, any(.frames[]; .sym == "main")]' |
		sort | uniq -c | xargs)" "9 [__cxa_throw,true] 9 [fail<int, char>,true]"
}

@test "an ordinary user is told what probes need" {
	enter_user_dir probes
	run -1 as_user trc record -e usdt:probes:demo:tick -- probes 1
	assert_contains "$output" root
	refute_contains "$output" "tick 0"
}
