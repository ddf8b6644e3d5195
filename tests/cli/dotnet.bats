#!/usr/bin/env bats

load common
load dotnet

setup_file() {
	export MANAGED=$BATS_FILE_TMPDIR/managed.dll
	[[ ! -x $DOTNET ]] || build_managed "$MANAGED"
}

need_dotnet() {
	[[ -x $DOTNET ]] || skip "needs the .NET SDK in TRC_DOTNET"
}

# serve [PREFIX...]: starts the workload as $SERVER, under a PREFIX that forks, for `ask COMMAND`.
serve() {
	need_dotnet
	mkfifo requests reports
	TMPDIR=$PWD "$@" "$DOTNET" "$MANAGED" serve <requests >reports 3>&- &
	SERVER=$!
	STARTED+=("$SERVER")
	exec 5>requests 6<reports
	read -r -t 20 _ <&6
	(($# == 0)) || SERVER=$(pgrep -P "$SERVER")
}

ask() {
	echo "$1" >&5
	read -r -t 60 _ <&6
}

# attach OPTION...: records the server until `detach`.
attach() {
	start trc record -p "$SERVER" "$@" 2>messages
	RECORDER=$!
	await test -s trc.data
}

detach() {
	kill -INT "$RECORDER"
	wait "$RECORDER"
}

fake() {
	TMPDIR=$PWD start fake_runtime "$1" >commands
	SERVER=$!
	await grep -q ready commands
}

samples_of() {
	trc report --stat --json | jq "[.events[] | select(.name == \"clr:$1\") | .samples] | add // 0"
}

@test "seven collections are seven GCStart events; allocations need @verbose" {
	need_dotnet
	trc record -e clr:gc -- "$DOTNET" "$MANAGED" allocate=500 collect=7
	assert_equal "$(samples_of GCStart) $(samples_of GCAllocationTick) $(stat_of lost)" "7 0 0"
	assert_equal "$(trc script --json | jq -c 'select(.event == "clr:GCStart") |
		[.fields.Count, .fields.Depth, .pid == .tid]' | xargs)" "$(seq -f '[%g,2,true]' 7 | xargs)"
	trc record -e clr:gc@verbose -- "$DOTNET" "$MANAGED" allocate=500 collect=7
	assert_equal "$(samples_of GCStart)" 7
	assert_between "$(samples_of GCAllocationTick)" 3 12
}

@test "report sums pauses, lock waits and exceptions" {
	need_dotnet
	run -0 --separate-stderr trc record -e clr:gc+contention+exception -- \
		"$DOTNET" "$MANAGED" young=3 collect=2 throw=9 contend=50 pauses
	read -r _ own_ns collections <<<"${lines[-1]}"
	trc report --json | jq .clr >sums
	assert_equal "$(jq '.gc[].collections' sums | xargs)" "$collections"
	assert_equal "$(jq '.gc[].pauses' sums | xargs)" "$collections"
	assert_between "$(jq '[.gc[].total_ns] | add' sums)" $((own_ns / 2)) $((own_ns + 1000000000))
	assert_between "$(jq .locks.max_ns sums)" 45e6 20e9
	assert_equal "$(jq -c '.exceptions | map([.type, .thrown])' sums)" \
		'[["System.InvalidOperationException",6],["System.FormatException",3]]'
	assert_contains "$(trc report)" "6  System.InvalidOperationException"
}

@test "filters take the events' fields, and events have managed stacks" {
	need_dotnet
	trc record -g -e clr:exception@error --filter 'ExceptionType ~ "*Format*"' -- \
		"$DOTNET" "$MANAGED" throw=9
	assert_equal "$(stat_of samples) $(stat_of filtered)" "3 6"
	assert_equal "$(trc script --json | jq -r .fields.ExceptionMessage | uniq)" "naïve 😀"
	assert_contains "$(trc script --json | jq -r '.frames[].sym')" "Managed::Fail"
}

@test "a command's children lose no early event, and times are on the samples' clock" {
	need_dotnet
	trc record -e cpu-clock -e clr:gc+loader -- sh -c \
		"'$DOTNET' '$MANAGED' spin=30 collect=1 spin=30; '$DOTNET' '$MANAGED' collect=2"
	trc script --json >samples
	assert_equal "$(samples_of GCStart)" 3
	assert_equal "$(grep clr:AssemblyLoad samples | grep -c '"System.Private.CoreLib,')" 2
	assert_equal "$(jq -r 'if .event == "clr:GCStart" then "gc" elif (.frames[0].sym // "" |
		contains("Crunch")) then "spin" else empty end' samples | uniq | xargs)" "spin gc spin gc"
	assert_equal "$(jq -s 'map(.time_ns) | . == sort' samples)" true
}

@test "a running process is traced only meanwhile, and left as it was" {
	serve
	ask collect=2
	attach -e clr:gc -e clr:exception
	ask collect=7
	ask throw=1
	detach
	assert_equal "$(samples_of GCStart) $(samples_of ExceptionThrown)" "7 1"
	refute_contains "$(<"/proc/$SERVER/maps")" .dump
	[[ ! -e /tmp/jit-$SERVER.dump ]]
	ask collect=1
}

@test "managed frames have names with no clr: event, for PerfView too" {
	need unzip
	serve
	ask spin=1
	attach -g
	ask spin=300
	detach
	trc export -o app.trace.zip
	assert_contains "$(unzip -p app.trace.zip '*.data.txt')" "Managed::Crunch"
	assert_contains "$(trc export -f folded | grep Crunch)" "Managed::Main"
	trc record -- "$DOTNET" "$MANAGED" spin=100
	assert_contains "$(trc report)" "Managed::Crunch"
}

@test "a command that is not .NET has its environment unchanged" {
	assert_equal "$(trc record -q -- env | grep -v '^_=')" "$(env | grep -v '^_=')"
}

@test "a runtime that a command starts is asked for names, and leaves no file" {
	need_dotnet
	trc record -- sh -c "'$DOTNET' '$MANAGED' spin=300 & echo \$! >pid; wait"
	assert_contains "$(trc report)" "Managed::Crunch"
	[[ ! -e /tmp/jit-$(<pid).dump && ! -e /tmp/perf-$(<pid).map ]]
}

@test "a runtime that starts after trc has ended, or was killed, runs" {
	need_dotnet
	mkfifo go
	trc record -e clr:gc -- sh -c \
		"(read _ <go; timeout 20 '$DOTNET' '$MANAGED' collect=1) >ended 2>&1 3>&- &"
	echo >go
	await grep -qx collect=1 ended
	trc record -e clr:gc -- sh -c \
		"kill -KILL \$PPID; timeout 20 '$DOTNET' '$MANAGED' collect=1" >killed 3>&- || true
	await grep -qx collect=1 killed
}

@test "a runtime with another /tmp runs, and loses no event" {
	need_root
	need_dotnet
	trc record -e clr:gc -- timeout 20 unshare -mpf sh -c "cd '$BATS_FILE_TMPDIR' &&
		mkdir runtime && mount --rbind '$DOTNET_ROOT' runtime && mount --rbind . /mnt &&
		mount -t tmpfs none /tmp && /mnt/runtime/dotnet /mnt/managed.dll collect=7"
	assert_equal "$(samples_of GCStart)" 7
}

@test "a process in a pid namespace has the ids that trc sees" {
	need_root
	serve unshare -pf --kill-child
	attach -e clr:gc
	ask collect=1
	detach
	assert_equal "$(trc script --json | jq -r 'select(.event == "clr:GCStart") | "\(.pid) \(.tid)"')" \
		"$SERVER $SERVER"
}

@test "what the runtime drops counts as lost" {
	serve
	attach -e clr:gc+gchandle --filter 'pid == 1'
	kill -STOP "$RECORDER"
	ask handles=1500000
	kill -CONT "$RECORDER"
	detach
	assert_between "$(stat_of lost)" 1 3000000
	assert_between $(($(stat_of filtered) + $(stat_of lost))) 3000000 3001000
}

@test "a runtime that is killed ends its events with a message" {
	serve
	attach -e clr:gc
	kill -KILL "$SERVER"
	wait "$RECORDER"
	assert_contains "$(<messages)" "ended abruptly"
	assert_contains "$(trc report 2>&1)" "ended abruptly"
}

@test "after a malformed stream the recording goes on" {
	fake garbage
	run -0 trc record -e cpu-clock -e clr:gc -p "$SERVER" --duration 0.5
	assert_contains "$output" "not in the nettrace format"
	assert_between "$(stat_of samples)" 1 1e6
}

@test "a runtime that stalls does not hold up the recording" {
	fake silent
	run -0 trc record -e cpu-clock -e clr:gc -p "$SERVER" --duration 0.3
	assert_contains "$output" "has not answered"
	assert_between "$(stat_of samples)" 1 1e6
}

@test "an older runtime is asked in the way that it knows" {
	fake old
	run -0 trc record -e clr:gc -p "$SERVER" --duration 0.1
	assert_contains "$output" DOTNET_PerfMapEnabled=1
	assert_equal "$(xargs <commands)" "ready 0405 0204 0203"
}

@test "nothing is sent to a socket that another process holds" {
	fake impostor
	run -1 trc record -e clr:gc -p "$SERVER" --duration 0.1
	assert_contains "$output" "no .NET diagnostics socket"
	assert_equal "$(<commands)" ready
}

@test "clr: without a runtime says so" {
	run -0 trc record -e clr:gc -- true
	assert_contains "$output" "no .NET runtime"
	run -2 trc record -e clr:gc -a --dry-run
	assert_contains "$output" "need a command"
}
