#!/usr/bin/env bats
# Each export is opened by the program that it is for. The totals come from `trc script --json`.

load common
load consumers

pprof() {
	go tool pprof -symbolize=local "$@"
}

# pprof_total FILE FUNCTION [OPTION...]: in ns, with its callees.
pprof_total() {
	pprof -top -nodefraction=0 -unit=ns "${@:3}" "$1" |
		awk -v name="$2" '$6 == name { printf "%.0f\n", $4 }'
}

# assert_perf_reads_the_same FILE [FIELDS]. Of a function's several names, perf may choose another:
# names are compared in the workloads, and for two functions of the kernel.
assert_perf_reads_the_same() {
	local options=(--no-inline --ns -F "${2:-comm,pid,tid,cpu,time,period,event,ip,sym,symoff,dso}")
	local unname='s/\((\[bpf\]|bpf_[a-z0-9_]*)\)$/(bpf)/
		/workloads\/| (do_syscall_64|handle_mm_fault)\+/! s/^(\t *[0-9a-f]+) .* \(/\1 (/'
	trc script -i "$TRACE" "${options[@]}" | grep -vE '\[(truncated|blocked|runnable)\]' |
		sed -E "$unname" >expected
	"$PERF" script -i "$1" "${options[@]}" | sed -E "$unname" >actual
	[[ -s expected ]]
	diff -b expected actual
}

record_two_events() {
	record_once two -e page-faults/period=1/ -e cpu-clock -- faults 5
}

@test "folded has a line for each stack, and flamegraph.pl draws it" {
	record_shares
	trc export -i "$TRACE" -f folded >stacks
	assert_equal "$(sum_lines <stacks)" "$(weight_of)"
	assert_equal "$(sum_lines '^shares;_start;.*;main;outer;heavy[; ]' <stacks)" "$(weight_under heavy)"
	assert_equal "$(sed 's/ [0-9]*$//' stacks | sort | uniq -d)" ""

	local flamegraph=/usr/share/perl5/Devel/NYTProf/flamegraph.pl
	[[ -f $flamegraph ]] || skip "needs libdevel-nytprof-perl"
	perl "$flamegraph" stacks 2>warnings | tr -d , >graph.svg
	assert_equal "$(<warnings)" ""
	grep -qF "<title>all ($(weight_of) samples" graph.svg
	grep -qF "<title>light ($(weight_under light) samples" graph.svg
}

@test "folded keeps each thread's name in one field" {
	record_awkward
	trc export -i "$TRACE" >stacks
	assert_equal "$(sum_lines <stacks)" "$(weight_of)"
	assert_equal "$(grep ';run;work' stacks | cut -d';' -f1 | LC_ALL=C sort -u | paste -sd'|')" \
		"#x|7|</script><b>|Worker 3|[unnamed]|a:b 1 [|pool 1/2|two?lines|��\"\\"
}

@test "patterns and selections apply to every format" {
	record_shares
	local options=(-i "$TRACE" --exc-pats light --fold-pats outer --fold-pct 20)
	trc export "${options[@]}" >stacks
	assert_equal "$(sum_lines <stacks)" "$(($(weight_of) - $(weight_under light)))"
	assert_equal "$(sum_lines ';main;heavy' <stacks)" "$(weight_under heavy)"
	refute_contains "$(<stacks)" alone

	trc export "${options[@]}" -o p.speedscope.json
	assert_equal "$(jq '[.profiles[].weights[]] | add' p.speedscope.json)" "$(sum_lines <stacks)"
	assert_equal "$(jq '.shared.frames as $all | any($all[.profiles[].samples[][]]; .name == "alone")' \
		p.speedscope.json)" false

	run -2 trc export "${options[@]}" -o p.data
	assert_contains "$output" "cannot be grouped or folded"
}

@test "a format with room for one event says which it took" {
	record_two_events
	run -0 --separate-stderr trc export -i "$TRACE"
	# shellcheck disable=SC2154
	assert_contains "$stderr" "--event 'cpu-clock'"
	assert_equal "$(sum_lines <<<"$output")" "$(weight_of '.event != "cpu-clock"')"
	assert_equal "$(trc export -i "$TRACE" --event cpu-clock 2>&1 | sum_lines)" \
		"$(weight_of '.event == "cpu-clock"')"
}

@test "pprof reads totals, inlines, lines, mappings and threads" {
	need go readelf addr2line
	record_shares
	trc export -i "$TRACE" -o p.pb.gz
	assert_contains "$(pprof -top -unit=ns p.pb.gz)" "of $(weight_of)ns total"
	assert_equal "$(pprof_total p.pb.gz outer)" "$(weight_under outer)"
	assert_equal "$(pprof_total p.pb.gz heavy -tagfocus=thread=shares)" "$(weight_under heavy)"
	assert_contains "$(pprof -top -sample_index=samples p.pb.gz)" "of $(stat_of samples -i "$TRACE") total"

	pprof -raw p.pb.gz >raw
	grep -q '^samples/count cpu/nanoseconds\[dflt\]' raw
	grep -A1 -E 'M=[0-9]+ spin_ms .*/spin.h:[0-9]+' raw | grep -qE '^ +heavy .*/shares.c:11 '
	grep -A1 ^Mappings raw | grep -q "/shares $(readelf -n "$WORKLOADS/shares" | awk '/Build ID/ { print $3 }')"

	local address start offset
	address=$(grep -B1 -E '^ +heavy ' raw | awk '/ spin_ms / { print $2; exit }')
	IFS='/ ' read -r _ start _ offset _ < <(grep -A1 ^Mappings raw | tail -n 1)
	assert_contains "$(addr2line -fie "$WORKLOADS/shares" "$(printf %x $((address - start + offset)))")" heavy
}

@test "pprof has every event, and the three states" {
	need go
	record_two_events
	trc export -i "$TRACE" -o two.pprof
	assert_contains "$(pprof -top two.pprof)" "of $(weight_of '.event != "cpu-clock"') total"
	assert_contains "$(pprof -top -unit=ns -sample_index=cpu-clock two.pprof)" \
		"of $(weight_of '.event == "cpu-clock"')ns total"

	record_wall
	trc export -i "$TRACE" -o wall.pprof
	assert_contains "$(pprof -top -unit=ns -sample_index=wall wall.pprof)" "of $(weight_of)ns total"
	assert_equal "$(pprof_total wall.pprof '[blocked]' -tagfocus=state=blocked)" \
		"$(weight_of '.event == "off-cpu"')"
}

@test "the Firefox Profiler reads the weights of the three states" {
	need_firefox_profiler
	record_wall
	trc export -i "$TRACE" -o p.json.gz
	firefox_functions p.json.gz | awk -F'\t' '{ printf "%s\t%s\t%.0f\n", $1, $2, $3 * 1e6 }' >seen

	local name weight
	for name in doze listen_in compute '[blocked]' '[runnable]'; do
		weight=$(weight_under "$name")
		assert_between "$(grep -F "	$name	" seen | sum_lines)" $((weight - 1000)) $((weight + 1000))
	done
	grep -q '^feeder	' seen
}

@test "the Firefox Profiler reads counts" {
	need_firefox_profiler
	record_once faults -e page-faults -c 1 -g -- faults 4
	trc export -i "$TRACE" -o p.json
	firefox_functions p.json >seen
	assert_equal "$(sum_lines '\tstore_page' <seen)" 1000
	assert_equal "$(sum_lines '\tload_page' <seen)" 3000
}

@test "speedscope reads its own format, folded stacks and pprof" {
	need_browser speedscope ajv
	record_wall
	trc export -i "$TRACE" -o p.speedscope.json
	trc export -i "$TRACE" -o p.folded
	trc export -i "$TRACE" -o p.pb.gz
	node "$CONSUMERS/speedscope.js" p.speedscope.json p.folded p.pb.gz

	local seen
	for seen in p.{speedscope.json,folded,pb.gz}.seen; do
		assert_equal "$(sum_lines <"$seen")" "$(weight_of)"
		assert_equal "$(sum_lines ';\[blocked\]\t' <"$seen")" "$(weight_of '.event == "off-cpu"')"
	done
	assert_equal "$(sum_lines ';doze[;\t]' <p.speedscope.json.seen)" "$(weight_under doze)"
	assert_equal "$(sum_lines '^feeder ' <p.speedscope.json.seen)" "$(weight_of '.comm == "feeder"')"
}

@test "PerfView's rules give each sample its weight, whatever its thread is called" {
	need node
	record_awkward
	trc export -i "$TRACE" -o p.perf.data.txt
	node "$CONSUMERS/perfview.js" <p.perf.data.txt >seen
	assert_equal "$(sum_lines <seen)" "$(weight_of)"
	assert_equal "$(sum_lines 'gone!work' <seen)" "$(weight_under work)"

	need unzip
	trc export -i "$TRACE" -o p.trace.zip
	unzip -p p.trace.zip '*.data.txt' | cmp - p.perf.data.txt
}

@test "PerfView's rules give counts their proportions" {
	need node
	cp "$WORKLOADS/faults" "faults (1)"
	record_once copy -e page-faults -c 1 -g -- "./faults (1)" 4
	trc export -i "$TRACE" -f perfview 2>note | node "$CONSUMERS/perfview.js" >seen

	local per_ms
	per_ms=$(sed -n 's/.*1 ms stands for \([0-9]*\) page-faults/\1/p' note)
	assert_equal "$(sum_lines 'faults _1_!store_page' <seen)" $((1000 * 1000000 / per_ms))
	assert_equal "$(sum_lines '!load_page' <seen)" $((3000 * 1000000 / per_ms))
}

@test "PerfView's Thread Time gets the waits from switch lines" {
	need node
	record_wall
	trc export -i "$TRACE" -o p.perf.data.txt
	node "$CONSUMERS/perfview.js" --thread-time <p.perf.data.txt >seen
	assert_equal "$(sum_lines <seen)" "$(weight_of)"
	assert_equal "$(sum_lines ';CPU_TIME' <seen)" "$(weight_of '.event == "cpu-clock"')"
	assert_equal "$(sum_lines '!blocked;BLOCKED_TIME' <seen)" "$(weight_of '.event == "off-cpu"')"
	assert_equal "$(sum_lines '!runnable;BLOCKED_TIME' <seen)" "$(weight_of '.event == "runq"')"
	assert_equal "$(sum_lines '!doze;' <seen)" "$(weight_under doze)"
	assert_equal "$(node "$CONSUMERS/perfview.js" <p.perf.data.txt | sum_lines)" \
		"$(weight_of '.event == "cpu-clock"')"
}

@test "perf reads the same samples, stacks and names, from a file and from a pipe" {
	need_perf
	record_once execs -e cpu-clock -e page-faults/period=7/ -g -- sh -c 'shares 30; exec names 10 a b'
	trc export -i "$TRACE" -o perf.data
	assert_perf_reads_the_same perf.data
	trc export -i "$TRACE" -f perf | assert_perf_reads_the_same -
	assert_equal "$(trc export -i perf.data --event cpu-clock | sort)" \
		"$(trc export -i "$TRACE" --event cpu-clock | sed 's/;\[truncated\];/;/' | sort)"
}

@test "perf reads addresses, waits and tracepoints" {
	need_perf
	record_once addresses -e page-faults -c 1 -d -W --data-page-size -- faults 1
	trc export -i "$TRACE" -o addresses.data
	assert_perf_reads_the_same addresses.data tid,time,addr,ip,weight,data_page_size

	record_wall
	trc export -i "$TRACE" -o wall.data
	assert_perf_reads_the_same wall.data

	record_once switches -e sched:sched_switch -- naps 20 100
	trc export -i "$TRACE" -o switches.data
	assert_perf_reads_the_same switches.data tid,time,event
	"$PERF" script -i switches.data | grep -qE 'prev_comm=naps|naps:[0-9]+ '
	trc export -i "$TRACE" -f perf | assert_perf_reads_the_same - tid,time,event
}

@test "perf annotate finds the instructions" {
	need_perf
	need objdump
	record_shares
	trc export -i "$TRACE" -o perf.data
	HOME=$PWD "$PERF" annotate --stdio -n -s heavy >listing
	assert_equal "$(awk '$2 == ":" && $3 ~ /^[0-9a-f]+:$/ { sum += $1 } END { print sum }' listing)" \
		"$(trc script --json --no-inline -i "$TRACE" | jq -n '[inputs | select(.frames[0].sym == "heavy")] | length')"
}

@test "the file's name chooses the format, unless -f does" {
	record_shares
	trc export -i "$TRACE" -o P.HTML
	assert_equal "$(head -n 1 P.HTML)" "<!doctype html>"
	trc export -i "$TRACE" -f Folded -o stacks.html
	trc export -i "$TRACE" -o stacks.folded.gz
	zcat stacks.folded.gz | cmp - stacks.html

	run -2 trc export -i "$TRACE" -o profile.svg
	assert_contains "$output" "choose one with -f"
	run -2 trc export -i "$TRACE" -f prof
	assert_contains "$output" "did you mean 'pprof'"
	[[ ! -e profile.svg ]]
}

@test "an export is private, and replaces a file only when it is whole" {
	record_shares
	mkdir out
	echo old >out/p.html
	chmod 644 out/p.html
	echo "not a trace" >bad
	run -1 trc export -i bad -o out/p.html
	run -1 prlimit --fsize=1000 trc export -i "$TRACE" -o out/p.html
	assert_contains "$output" "File too large"
	assert_equal "$(ls -A out) $(<out/p.html)" "p.html old"

	ln -s out/p.html link.html
	trc export -i "$TRACE" -o link.html
	assert_equal "$(stat -c %a out/p.html) $(head -c 2 out/p.html) $(ls -A out)" "600 <! p.html"
	run -1 trc export -i "$TRACE" -f pprof -o /dev/full
	assert_contains "$output" "No space left"
}

@test "an export never overwrites its input" {
	record_shares
	cp "$TRACE" trc.data
	ln trc.data other.data
	run -2 trc export -o trc.data
	assert_contains "$output" "trc.data is an input"
	run -2 trc export -o other.data
	run -2 trc export -i - -o other.data <trc.data
	run -2 bash -c 'trc export >>trc.data'
	cmp "$TRACE" trc.data

	trc export -o perf.data
	mv perf.data trc.data.old
	cp trc.data.old copy
	trc import -i trc.data.old -o trc.data
	cmp copy trc.data.old
}

@test "binary formats are not written to a terminal" {
	need script
	record_shares
	local format
	for format in pprof perf html; do
		run -2 script -qec "trc export -i '$TRACE' -f $format" /dev/null
		assert_contains "$output" "name a file with -o"
	done
}

@test "a selection without samples gives a valid, empty export" {
	record_shares
	local file
	for file in p.{folded,html,pb.gz,json,speedscope.json,trace.zip}; do
		run -0 trc export -i "$TRACE" --comms nobody -o "$file"
		assert_contains "$output" "no samples"
	done
	[[ ! -s p.folded ]]
	assert_equal "$(jq -s '[.[0].threads, .[1].profiles | length] | add' p.json p.speedscope.json)" 0
}

@test "libraries that only exports need are not loaded at the start" {
	need ldd
	run -0 ldd "$TRC_BUILD/trc"
	refute_contains "$output" libzip
	refute_contains "$output" libcrypto
}
