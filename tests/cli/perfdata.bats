#!/usr/bin/env bats
# perf.data as input, checked against perf itself.

load common

perf_record() {
	"$PERF" record -q -N --no-bpf-event "$@"
}

# same_rows FILE [FIELDS]: trc prints what perf does, from the file and from its import.
same_rows() {
	local fields=${2:-comm,tid,time,period,event,ip}
	"$PERF" script -f -i "$1" -G -F "$fields" --no-itrace >expected 2>/dev/null
	[[ -s expected ]]
	trc script -i "$1" -G -F "$fields" 2>/dev/null | diff expected -
	trc import -q -i "$1" -o imported.trc 2>/dev/null
	trc script -i imported.trc -G -F "$fields" 2>/dev/null | diff expected -
}

@test "files from real hardware give perf's counts" {
	need_shared perf-data/expected.tsv
	for file in "$SHARED"/perf-data/perf.data*; do
		trc report -i "$file" --stat --json 2>/dev/null | jq -r --arg file "${file##*/}" \
			'select(.complete).events[] | select(.samples > 0) | [$file, .name, .samples, .lost] | @tsv'
	done | sort >counts
	tail -n +2 "$SHARED/perf-data/expected.tsv" | sort | diff - counts
}

@test "files from real hardware give perf's rows" {
	need_shared perf-data/expected.tsv
	need_perf
	for file in "$SHARED"/perf-data/perf.data*; do
		same_rows "$file" tid,time,ip
	done
	same_rows "$SHARED/perf-data/perf.data.weight_struct" addr,data_src,weight,ins_lat,ip
}

@test "a foreign recording gets no names from this machine, and skipped data is mentioned" {
	need_shared perf-data/expected.tsv
	for file in "$SHARED"/perf-data/perf.data*; do
		trc script -i "$file" --json 2>>messages | jq -r '.frames[].sym'
	done | sort -u >names
	assert_equal "$(<names)" "[unknown]"
	assert_contains "$(<messages)" "branch stacks"
	assert_contains "$(<messages)" "AUX data"
}

@test "file, compressed, directory and pipe recordings" {
	need_perf
	for mode in --no-buildid-cache -z --threads '--threads -z'; do
		rm -rf perf.data
		# shellcheck disable=SC2086 # some modes are two options
		perf_record $mode -m 2M -e page-faults -c 1 -d -- faults 20
		same_rows perf.data tid,time,addr,ip
	done
	perf_record -o - -e page-faults -c 1 -m 2M -- faults 20 | tee piped.data |
		trc script -i - -F sym >streamed
	assert_equal "$(grep -c store_page streamed)" 5000
	same_rows piped.data
}

@test "the default text is perf's" {
	need_perf
	perf_record -e page-faults:u -c 7 --sample-cpu -g -- faults-fp 1
	# Among aliases, perf and trc prefer different names in the C library.
	ours() { sed -E 's|[^ ]+ (\(/usr/lib/)|\1|'; }
	diff <("$PERF" script -f --no-inline | ours) <(trc script -i perf.data --no-inline | ours)
	diff <("$PERF" script -f -G --ns -F +pid | ours) <(trc script -i perf.data -G --ns -F +pid | ours)
}

@test "several events, and a group whose leader samples its members' counts" {
	need_perf
	perf_record -e page-faults/period=3/,cpu-clock/period=100000/ -- faults 20
	same_rows perf.data
	perf_record -e '{page-faults/period=100/,minor-faults}:S' -- faults 5
	same_rows perf.data
	assert_contains "$(<expected)" minor-faults
}

@test "tracepoint payloads print as in perf, and can be filtered" {
	need_perf
	need_root
	unshare -m sh -c "mount -t tracefs none /sys/kernel/tracing &&
		'$PERF' record -q -N --no-bpf-event -e syscalls:sys_enter_mmap,sched:sched_process_exit -- faults 7"
	same_rows perf.data comm,tid,cpu,time,event,trace
	assert_equal "$(trc script -i perf.data --event syscalls:sys_enter_mmap --json |
		jq -s 'map(select(.fields.len == 4096000)) | length')" 7
	assert_equal "$(trc script -i imported.trc --event syscalls:sys_enter_mmap \
		--filter 'len == 4096000' | wc -l)" 7
}

@test "the file of a killed perf, and a cut one" {
	need_perf
	"$PERF" record -q -N --no-bpf-event -m 8 -e page-faults -c 1 -- \
		sh -c "faults 5; sleep 0.5; kill -KILL \$PPID" || true
	run -0 --separate-stderr trc report -i perf.data --stat --json
	assert_equal "$(jq -c '[.complete, .events[0].samples > 500]' <<<"$output")" '[false,true]'
	assert_contains "$(trc script -i perf.data -F sym)" load_page

	perf_record -m 2M -e page-faults -c 1 -- faults 5
	head -c 100001 perf.data >cut.data
	trc script -i cut.data -F tid,time,ip >rows 2>messages
	assert_contains "$(<messages)" "cut short"
	assert_between "$(wc -l <rows)" 2000 5000
	trc script -i perf.data -F tid,time,ip | head -n "$(wc -l <rows)" | diff - rows
}

@test "threads that share unwinding and compression make the same trace as one" {
	need_perf
	perf_record -m 16M -e page-faults -c 1 -d --call-graph dwarf,1024 -- sh -c 'faults 6 & faults 6; wait'
	TRC_THREADS=1 trc import -q -o one.trc
	TRC_THREADS=4 trc import -q -o four.trc
	cmp one.trc four.trc
	assert_contains "$(trc export -i four.trc)" "main;touch_pages;store_page"
}
