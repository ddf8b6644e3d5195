#!/usr/bin/env bats
# trc record: events, filters, accounting, the command and the output.

load common
load record

# bats test_tags=core
@test "a filter keeps exactly the matching faults, and the counts add up" {
	run -0 trc record -e page-faults -c 1 --filter "$FIRST_PAGES" -- faults 20
	assert_contains "$output" "2000 samples kept"
	assert_equal "$(stat_of samples) $(stat_of lost)" "2000 0"
	assert_between "$(stat_of filtered)" 18000 18500
	assert_accounted
	assert_equal "$(tally '.frames[0].sym | split(".")[0]')" "load_page=1500 store_page=500"
}

@test "a period of N samples every Nth hit" {
	trc record -q "${WATCH[@]}" -c 10 -- taskset -c 0 hits now 1000
	assert_equal "$(tally .period) $(stat_of count)" "10=100 1000"
}

@test "a frequency gives periods that add up to the CPU time" {
	trc record -q -e cpu-clock -F 1000 -- shares 200
	assert_between "$(trc script --json | jq -s 'map(.period) | add / 1e6')" 150 400
	assert_equal "$(trc script --json | jq -sc 'map(.period) | unique')" "[1000000]"
}

@test "each sample knows its CPU" {
	need_two_cpus
	trc record -q "${WATCH[@]}" -- sh -c 'taskset -c 0 hits now 3; taskset -c 1 hits now 5'
	assert_equal "$(tally .cpu)" "0=3 1=5"
}

@test "a filter belongs to the -e before it, or to all events" {
	trc record -q --filter 'comm == "faults"' -e page-faults -c 1 --filter "$FIRST_PAGES" \
		"${WATCH[@]}" -- sh -c 'faults 1; hits now 7'
	assert_equal "$(trc report --stat --json | jq -c '[.events[].samples]')" "[100,0]"
	assert_equal "$(trc report --stat --json | jq '.events[1].filtered')" 7
}

@test "each event of a group is sampled" {
	trc record -q -e '{page-faults,minor-faults}' -c 1 --filter "$ALL_PAGES" -- faults 2
	assert_equal "$(tally .event)" "minor-faults=2000 page-faults=2000"
	assert_accounted
}

@test "a software event given twice is refused" {
	run -2 trc record -e page-faults -e faults -- true
	assert_contains "$output" "give it once"
}

@test "each field option adds its field" {
	need_root
	trc record -q -e page-faults -c 1 -d -W --phys-data --data-page-size --code-page-size \
		--transaction --all-cgroups -- faults 1
	run -0 trc report --stat --json --filter "$ALL_PAGES, weight == 0, txn == 0, code_pgsz > 0,
		phys_addr == 0, data_pgsz == 0, mem_op == na, cgroup ~ \"/*\""
	assert_equal "$(jq '.events[0].samples' <<<"$output")" 1000
}

# overflow OPTION...: the workload runs and ends while the recorder is stopped.
overflow() {
	start_recorder -m 1 -e page-faults -c 1 --filter "$ALL_PAGES" "$@" -- \
		sh -c 'until [ -e go ]; do sleep 0.01; done; faults 5; touch done'
	go_while_stopped "done"
	wait "$RECORDER"
	assert_accounted
	assert_equal "$(($(stat_of samples) + $(stat_of lost)))" 5000
	assert_between "$(stat_of lost)" 1 4999
	assert_contains "$(<recorder.log)" "were lost"
}

@test "loss to copies of the stack names them as the cause" {
	overflow --call-graph dwarf,1024
	assert_contains "$(<recorder.log)" "a copy of the stack"
}

@test "a ring that overflows and is full at exit is accounted for" {
	need_root
	overflow
}

# bats test_tags=core
@test "so it is when the kernel writes the samples" {
	need_root
	overflow -W
}

@test "so it is with stacks" {
	need_root
	overflow -g -m 16
}

@test "page faults are the same whether the kernel or trc's program writes them" {
	need_root
	local fields=(-F 'comm,period,event,addr,data_src,ip,sym,dso')
	[[ $(trc record --dry-run -e page-faults -c 1 -d) == *"in place of the kernel"* ]] ||
		skip "needs Linux 6.3, and the initial pid namespace"
	for run in "own.data" "kernel.data -W"; do
		# shellcheck disable=SC2086 # several words
		setarch -R trc record -q -e page-faults -c 1 -d --filter "mode == kernel || ($ALL_PAGES)" \
			-o $run -- faults 1
	done
	diff <(trc script -i own.data "${fields[@]}") <(trc script -i kernel.data "${fields[@]}")
	has_samples 1001 -i own.data
}

@test "the exit status is the command's" {
	run -7 trc record -- sh -c 'exit 7'
	# shellcheck disable=SC2016 # the inner shell expands it
	run -137 trc record -- sh -c 'kill -KILL $$'
	assert_equal "$(trc report --stat --json | jq .complete)" true
}

@test "the command gets its own options, input, limits and signal state" {
	local probe='cat; ulimit -Sn; grep "^Sig[BI]" /proc/self/status; ls /proc/self/fd'
	ulimit -Sn 512
	assert_equal "$(echo in | trc record -q sh -c "$probe")" "$(echo in | sh -c "$probe")"
}

@test "SIGINT and SIGTERM end the command and complete the trace" {
	for signal in INT TERM; do
		rm -f trc.data ready
		start_recorder "${WATCH[@]}" -- sh -c 'hits now 5; exec hits family 1'
		await test -e ready
		command=$(pgrep -P "$RECORDER")
		kill -"$signal" "$RECORDER"
		wait "$RECORDER"
		assert_accounted
		assert_equal "$(stat_of samples)" 5
		[[ ! -e /proc/$command ]]
	done
}

@test "--duration ends a recording, and -D leaves out its start" {
	trc record -q --duration 0.1 -- sleep 1000
	trc record -q -D 1h "${WATCH[@]}" -- hits now 5
	assert_equal "$(stat_of count)" 0
	rm trc.data
	start_recorder -D 1 "${WATCH[@]}" -- sh -c 'until [ -e go ]; do hits now 1; sleep 0.05; done'
	await has_samples 1
	assert_equal "$(trc script --json 2>/dev/null | jq -sr '.[0].frames[0].sym')" hit
	touch go
	wait "$RECORDER"
}

@test "mistakes are reported before the command runs or a file is touched" {
	echo previous >trc.data
	while read -r expected words options; do
		eval "run trc record $options touch ran"
		assert_equal "$options: $status" "$options: $expected"
		assert_contains "$output" "$words"
	done <<-'END'
		2 unrecognized --no-such-option
		2 no-such-event -e no-such-event
		2 mem_op --filter 'mem_op == l1'
		2 perod --filter 'perod > 1'
		2 --count -c 0
		2 together -c 1 -F 1
		2 --mmap-pages -m 0
		2 --compression-level -z23
		2 lbr --call-graph lbr
		2 monotonic -k realtime
		2 100M --switch-output 10
		2 /dev/null --switch-output 1s -o /dev/null
		2 choose -a -p 1
		2 online -C 8000
		2 empty -p ''
		1 process -p 4194304
		1 cgroup -G no/such/cgroup
		1 no/such -o no/such/file
		1 directory -o .
		1 found no-such-command
		1 denied ./trc.data
	END
	printf '#!/no/such/shell\n' >script
	chmod +x script
	run -1 trc record ./script
	assert_equal "$(echo *) $(<trc.data)" "script trc.data previous"
}

@test "perf's habits are accepted, and fp,DEPTH cuts the call chain" {
	trc record -q -k mono -B -N -s -T -P --buildid-mmap --aio --proc-map-timeout 500 \
		--call-graph fp,2 "${WATCH[@]}" -- hits-fp now 3
	assert_equal "$(trc export -f folded | cut -d ";" -f 2,4)" "[truncated];hit 3"
}

@test "a trace is private, and the previous one is kept" {
	umask 0
	trc record -q "${WATCH[@]}" -- hits now 1
	trc record -q -z19 "${WATCH[@]}" -- hits now 2
	assert_equal "$(stat -c %a trc.data)" 600
	assert_equal "$(stat_of samples -i trc.data.old) $(stat_of samples)" "1 2"
}

@test "under sudo the trace belongs to the user" {
	need_root
	SUDO_UID=1234 SUDO_GID=4321 trc record -q -- true
	assert_equal "$(stat -c %u:%g trc.data)" 1234:4321
}

@test "a link in the trace's place is not followed" {
	echo precious >victim
	for link in "ln -s victim" "ln -s absent" "ln victim"; do
		rm -f trc.data
		$link trc.data
		trc record -q -- true
		[[ ! -L trc.data && ! -e absent ]]
		assert_equal "$(<victim)" precious
	done
}

@test "a FIFO is written, and stays where it is" {
	mkfifo fifo
	start sh -c 'cat fifo >copy'
	trc record -q -o fifo "${WATCH[@]}" -- hits now 3
	wait $!
	[[ -p fifo && ! -e fifo.old ]]
	assert_equal "$(stat_of samples -i copy)" 3
}

@test "a trace on standard output is not mixed with the command's output" {
	for name in - /dev/stdout; do
		trc record -q -o "$name" "${WATCH[@]}" -- sh -c 'echo text; hits now 3' 2>text |
			trc report -i - --stat --json >stat.json
		assert_equal "$(jq -c '[.complete, .events[0].samples]' stat.json) $(<text)" "[true,3] text"
	done
}

# bats test_tags=core
@test "an ordinary user gets user-space samples through the same filter" {
	enter_user_dir faults
	as_user trc record -q -e page-faults -c 1 --filter "$FIRST_PAGES" -- faults 5
	assert_equal "$(stat_of samples)" 500
	assert_accounted
}

@test "a permission error names the setting and the remedy" {
	enter_user_dir
	(($(</proc/sys/kernel/perf_event_paranoid) == 2)) || skip "needs perf_event_paranoid 2"
	for options in "-a ${WATCH[*]}" "-e cpu-clock:k" "-e context-switches" --phys-data; do
		# shellcheck disable=SC2086 # several words
		run -1 as_user trc record $options -- touch ran
		assert_contains "$output" "sysctl kernel.perf_event_paranoid="
	done
	start sleep 1000
	run -1 as_user trc record -p $!
	assert_contains "$output" "another user's"
	[[ ! -e ran && ! -e trc.data ]]
}

@test "--dry-run prints attributes and where each part of a filter runs, and runs nothing" {
	need_root
	run -0 trc record --dry-run -e page-faults -c 7 --filter 'pid > 1, stack has sym("f")' -- touch ran
	[[ $output =~ sample_period[^0-9]*7 ]]
	assert_contains "$output" CALLCHAIN
	[[ $(grep 'pid > 1' <<<"$output" | tail -n 1) == *kernel* ]]
	[[ $(grep 'stack has' <<<"$output" | tail -n 1) != *kernel:* ]]
	assert_equal "$(ls)" ""
}

# bats test_tags=core
@test "a tracepoint's filter counts its drops, and hides nothing from a second tracer" {
	need_root
	trc record -q -o outer.data -e syscalls:sys_enter_write --filter 'comm == "dd"' -- \
		trc record -q -e syscalls:sys_enter_write --filter 'count == 3' -- sh -c '
			dd if=/dev/zero of=/dev/null bs=3 count=40 status=none
			dd if=/dev/zero of=/dev/null bs=5 count=60 status=none'
	assert_equal "$(stat_of samples) $(stat_of filtered) $(stat_of count)" "40 60 100"
	assert_equal "$(stat_of samples -i outer.data)" 100
}

@test "a tracepoint has whole stacks" {
	need_root
	trc record -q -g -e syscalls:sys_enter_write -- dd if=/dev/zero of=/dev/null bs=1 count=200 status=none
	assert_equal "$(tally '.frames[-1].sym == "[truncated]"')" "false=200"
}
