#!/usr/bin/env bats
# shellcheck disable=SC2154  # run sets $stderr

load common
load report

setup_file() {
	export TRACE=$BATS_FILE_TMPDIR/calls.trc
	record_calls "$TRACE"
}

INSERT='storage::engine::Table<storage::engine::VeryLongKeyType, storage::engine::VeryLongValueType>::insert'

# bats test_tags=core
@test "each function gets exactly its own faults, and its callees' once" {
	run -0 --separate-stderr rows '\(.sym) \(.samples) \(.children_samples)' -i "$TRACE" --no-inline --dsos calls
	assert_equal "$(grep -v '^_\|^\[unknown' <<<"$output")" "main 0 100
parse 10 40
lex 30 30
eval 0 20
$INSERT 20 20
apply 0 20
add 20 20
host 15 15
descend 5 5"
}

@test "the text has perf's columns, and call graphs under its rows" {
	run -0 trc report -i "$TRACE" -n
	assert_contains "$output" "# Samples: 100 of event 'page-faults'"
	assert_contains "$output" "# Children     Self  Samples  Command  Shared Object  Symbol"
	assert_contains "$output" "    40.00%   10.00%       10  calls    calls          [.] parse
            \`- 30.00% -> lex
            \`- 10.00% <- main"
	assert_contains "$output" "[.] $INSERT"
	run -0 trc report -i "$TRACE" --no-children -g none --percent-limit 25 -q
	assert_equal "$output" "    30.00%  calls    calls          [.] lex"
}

@test "call graphs in each direction and style" {
	run -0 trc report -i "$TRACE" --no-children -g folded,count
	assert_contains "$output" "20 add;eval;apply;eval;main;"
	run -0 trc report -i "$TRACE" --no-children -g 'Folded, 0, caller'
	assert_contains "$output" ";main;parse;lex"$'\n'
	run -0 trc report -i "$TRACE" -g fractal
	assert_contains "$output" "75.00% -> lex"
	run -0 trc report -i "$TRACE" -g graph,35
	refute_contains "$output" "-> lex"
	assert_contains "$output" "-> parse"
}

@test "an inlined call is a callee of the function that holds the sample, unless --inline" {
	run -0 rows '\(.sym) \(.inlined) \(.samples) \(.children_samples)' -i "$TRACE"
	assert_contains "$output" $'host null 15 15\npoke true 0 15'
	run -0 rows '\(.sym) \(.samples)' -i "$TRACE" --inline
	assert_contains "$output" $'host 0\npoke 15'
}

@test "--sort srcline finds the line of the access" {
	line=$(grep -n 'the line of lex' "$ROOT/tests/workloads/calls.c" | cut -d: -f1)
	run -0 rows '\(.srcline) \(.sym) \(.samples)' -i "$TRACE" --sort srcline,sym --no-children
	assert_equal "${lines[0]}" "calls.c:$line lex 30"
}

@test "the tree, callers and callees" {
	run -0 trc report -i "$TRACE" --tree --no-inline
	assert_contains "$output" "   100.00%    0.00%  calls!main
    40.00%   10.00%  |-calls!parse
    30.00%   30.00%  | calls!lex"
	assert_equal "${lines[-1]}" '     5.00%    5.00%  `-calls!descend'
	run -0 rows '\(.depth) \(.sym) \(.children_samples)' -i "$TRACE" --callers eval
	assert_equal "${lines[*]:0:4}" "0 eval 20 1 apply 20 2 eval 20 3 main 20"
	run -0 rows '\(.sym) \(.samples)' -i "$TRACE" --callees 'calls!PAR*'
	assert_equal "${lines[*]}" "parse 10 lex 30"
	run -0 rows '\(.name) \(.percent)' -i "$TRACE" --by-name
	assert_equal "${lines[0]}" "calls!lex 30"
	run -1 trc report -i "$TRACE" --callers prase
	assert_contains "$output" "did you mean 'parse'?"
}

@test "patterns give report, script and export the same stacks" {
	# shellcheck disable=SC2016  # $1 is the capture
	local options=(--group-pats 'calls!->;{%}!=>$1' --fold-pats '!lex' --exc-pats insert --fold-pct 10)
	run -0 rows '\(.sym) \(.samples)' -i "$TRACE" --no-children --no-inline "${options[@]}"
	assert_equal "${lines[*]}" "parse 40 add 20 host 15 main 5"
	run -0 trc export -f folded -i - --no-inline "${options[@]}" <"$TRACE"
	assert_equal "$(awk -F';' '{ print $NF }' <<<"$output" | sort | xargs)" "add 20 host 15 main 5 parse 40"
	assert_contains "$output" ";libc.so.6 <<libc.so.6!"
	run -0 trc script --json -i "$TRACE" --no-inline "${options[@]}"
	assert_equal "$(jq -r '.frames[0].sym' <<<"$output" | sort | uniq -c | xargs)" "20 add 15 host 5 main 40 parse"
}

@test "selected names keep their share of the whole; patterns and filters make a new whole" {
	assert_equal "$(rows '\(.percent)' -i "$TRACE" --no-children -S " lex, $INSERT" | xargs)" "30 20"
	assert_equal "$(rows '\(.percent)' -i "$TRACE" --no-children -S lex,add --percentage relative | xargs)" "60 40"
	assert_equal "$(rows '\(.percent)' -i "$TRACE" --no-children --inc-pats parse | xargs)" "75 25"
	assert_equal "$(rows '\(.percent)' -i "$TRACE" --no-children --filter 'addr < 0x200000014000' | xargs)" "50 50"
	assert_equal "$(stat_of samples -i "$TRACE" --symbols lex)" 30
	run -0 --separate-stderr trc report -i "$TRACE" --comms nobody
	assert_contains "$stderr" "no samples to show"
}

@test "merged inputs, threads and CPUs" {
	record_calls other.trc 50 other
	local both=(-i "$TRACE" -i other.trc --no-children)
	assert_equal "$(rows '\(.comm) \(.samples)' "${both[@]}" -s comm | xargs)" "other 150 calls 100"
	assert_equal "$(rows '\(.sym) \(.samples)' "${both[@]}" -s sym | head -1)" "lex 110"
	read -r pid cpu < <(trc script -i other.trc --json | jq -rs '.[0] | "\(.pid) \(.cpu)"')
	assert_equal "$(rows '\(.pid) \(.percent)' "${both[@]}" -s pid --pid "$pid")" "$pid:other 60"
	assert_equal "$(stat_of samples "${both[@]}" --tid "$pid")" 150
	assert_equal "$(stat_of samples "${both[@]}" -c calls)" 100
	on_cpu=$(trc script -i other.trc --json | jq -s "map(select(.cpu == $cpu)) | length")
	assert_equal "$(stat_of samples -i other.trc -C "$cpu")" "$on_cpu"
	assert_contains "$(rows '\(.cpu) \(.samples)' -i other.trc -s cpu)" "$cpu $on_cpu"
}

@test "--time by the clock, from the start and in shares, of a file or a pipe" {
	mapfile -t times < <(trc script -i "$TRACE" --ns -F time | tr -d ' :' | grep .)
	assert_equal "$(stat_of samples -i "$TRACE" --time "${times[10]},${times[39]}")" 30
	start=$((10#${times[0]/./}))
	range="$((10#${times[10]/./} - start))ns,$((10#${times[39]/./} - start))ns"
	assert_equal "$(rows '\(.sym) \(.samples)' -i - --no-children --time "$range" < <(cat "$TRACE"))" "lex 30"
	assert_equal $(($(stat_of samples -i "$TRACE" --time 50%/1) + $(stat_of samples -i "$TRACE" --time 50%/2))) 100
	assert_equal "$(rows '\(.samples)' -i "$TRACE" -s time --time-quantum 20us | jq -s add)" 100
	run -0 --separate-stderr trc report -i "$TRACE" --time 0.001,0.002
	assert_contains "$stderr" "counts from the start"
}

@test "each event gets a table, and --event picks one" {
	trc record -q -e page-faults,minor-faults,major-faults -c 1 -- calls
	run -0 trc report
	assert_contains "$output" "of event 'page-faults'"
	assert_contains "$output" "of event 'minor-faults'"
	assert_equal "$(trc report --json --event MINOR-faults | jq -r '.events[].name')" minor-faults
	run -2 trc report --event cycles
	assert_contains "$output" "it has page-faults, minor-faults, major-faults"
}

@test "--wall is one profile" {
	need_root
	trc record -q --wall -- sh -c 'sleep 0.2; shares 50'
	run -0 trc report --json --no-children -s sym
	assert_equal "$(jq -r '.events[].name' <<<"$output")" cpu-clock+off-cpu+runq
	assert_between "$(jq '.events[0].rows[] | select(.sym == "[blocked]").weight' <<<"$output")" 2e8 1e12
	assert_contains "$output" '"heavy"'
}

@test "--time takes the part of a wait that lies in it, long before the wait is sampled" {
	need_root
	trc record -q -e off-cpu -- sleep 1.3
	end=$(trc script --json | jq -s 'max_by(.period).time_ns')
	range=$(awk -v end="$end" 'BEGIN { printf "%.6f,%.6f", end / 1e9 - 1.2, end / 1e9 - 1.1 }')
	assert_between "$(rows '\(.weight)' -s comm --time "$range")" 99.99e6 100.01e6
	assert_between "$(trc export -f folded --time "$range" | awk '{ print $NF }')" 99.99e6 100.01e6
}

@test "--mem sums accesses by operation and TLB" {
	need_root
	[[ $(uname -m) == x86_64 ]] || skip "mem-faults needs x86-64"
	trc record -q -e mem-faults -c 1 --filter 'addr in 0x200000000000..0x200001000000' -- faults 2
	run -0 rows '\(.op)|\(.tlb)|\(.dso_daddr)|\(.samples)' --mem
	assert_equal "${lines[*]}" "LOAD|Fault miss|anon|1500 STORE|Fault miss|anon|500"
	run -2 trc report --mem -i "$TRACE"
	assert_contains "$output" "mem-faults"
}

@test "the trust line is there only when something is amiss" {
	assert_equal "$(trc report -i "$TRACE" --json | jq -c .trust)" "[]"
	strip -o bare "$WORKLOADS/calls"
	CALLS=./bare record_calls trc.data
	run -0 trc report
	assert_equal "${lines[0]}" "# 100.0% of samples are in code without symbols."
	assert_contains "${lines[1]}" "100.0% in bare: it is stripped"
	head -c -20 "$TRACE" >cut.trc
	run -0 --separate-stderr trc report -i cut.trc
	assert_contains "${lines[0]}" "cut short"
	[[ -n $stderr ]]
	assert_equal "$(trc report -i cut.trc --stat --json 2>/dev/null | jq .complete)" false
}

@test "names stay text in tables, fields and JSON" {
	record_calls trc.data 0 $'a,\e[2J\n"\xff'
	run -0 trc report -s comm -g none
	assert_contains "${lines[-1]}" $'a,?[2J?"\xef\xbf\xbd'
	run -0 trc report -s comm,sym --no-children -n -t ,
	assert_equal "$(grep -v '^#' <<<"$output" | awk -F, '{ print NF }' | uniq)" 4
	assert_equal "$(rows '\(.comm_hex)' -s comm)" 612c1b5b324a0a22ff
}

@test "a terminal gets lines that fit, colour and the pager" {
	need script
	for view in "" --stdio --tree "--callers lex" "--sort sym,dso,comm"; do
		run -0 in_terminal 80 "NO_COLOR=1 trc report -i $TRACE --no-pager $view"
		assert_between "$(wc -L <<<"$output")" 40 80
		refute_contains "$output" $'\e'
	done
	run -0 in_terminal 80 "PAGER='sed s/^/paged:/' trc report -i $TRACE"
	assert_contains "$output" $'paged:\e[31m  40.00%'
	assert_contains "$output" "storage::engine::Table<"
	assert_contains "$output" "..>::insert"
	run -0 in_terminal 80 "PAGER=true trc report -i $TRACE"
}

@test "--header-only says how the trace was made" {
	run -0 trc report -i "$TRACE" --header-only
	assert_contains "$output" "# hostname : $(uname -n)"
	assert_contains "$output" "name = page-faults, period = 1, with stacks, filter = addr >= 0x200000000000"
	assert_equal "$(trc report -i "$TRACE" --header-only --json | jq -r .kernel)" "$(uname -r)"
}

@test "bad options are refused before any file is read" {
	while IFS='|' read -r option value words; do
		run -2 trc report -i missing "$option" "$value"
		assert_contains "$output" "$words"
	done <<-'END'
		--time|5,4|ends before it starts
		-g|sideways|not a way to show call graphs
		--fold-pats|{a|do not pair up
		--percent-limit|101|not a percentage
		--tree|--stat|one view
		--filter|pid ==|bad filter
	END
}

# Prints "SAMPLES SELF [CHILDREN] SYMBOL" for the named rows of perf's or trc's text.
named_rows() {
	"$@" --stdio --no-inline -n -g none -s sym 2>/dev/null |
		awk '/^ .*\[\.\] [a-z]/ { sub(/ +- +- *$/, ""); $1 = $1; print }' | sort
}

@test "rows equal perf's on the same perf.data" {
	need_perf
	"$PERF" record -q --no-bpf-event -N -e cpu-clock:u -F 5000 -g -- shares-fp 150
	for options in --children --no-children "--no-children -S heavy,alone" "--no-children --time 10%/2,10%/9"; do
		read -ra words <<<"$options"
		expected=$(named_rows "$PERF" report "${words[@]}" | grep -Ew 'main|outer|heavy|light|alone')
		assert_contains "$expected" heavy
		assert_equal "$(named_rows trc report -i perf.data "${words[@]}" | grep -Ew 'main|outer|heavy|light|alone')" "$expected"
	done
}

@test "--stat and memory levels equal perf's on recordings of other machines" {
	need_perf
	need_shared perf-data
	file=$SHARED/perf-data/perf.data.group_desc-4.14
	assert_equal "$(trc report --stat -i "$file" 2>/dev/null)" "$("$PERF" report -f --stat -i "$file")"
	file=$SHARED/perf-data/perf.data.weight_struct
	expected=$("$PERF" report -f --stdio --mem-mode -F sample,mem,tlb -t '|' -i "$file" 2>/dev/null |
		sed -E '/^#|^$/d; s/ *\| */|/g; s/^ +| +$//g' | sort)
	assert_equal "$(rows '\(.samples)|\(.mem)|\(.tlb)' -s mem,tlb -i "$file" 2>/dev/null | sort)" "$expected"
}

@test "a tracepoint's fields and its text are keys" {
	need_root
	trc record -q -e syscalls:sys_enter_madvise,sched:sched_process_exec -- \
		sh -c 'faults 3; faults 4' ||
		skip "needs the tracepoints of system calls"
	assert_equal "$(rows '\(.comm) \(.behavior + 1) \(.samples)' -s comm,behavior)" "faults 16 7"
	assert_equal "$(rows '\(.filename) \(.samples)' -s filename | head -n 1)" "$WORKLOADS/faults 2"
	assert_equal "$(rows '\(.["sched_process_exec.pid"])' -s sched_process_exec.pid)" \
		"$(trc script --event sched_process_exec -F pid | tr -d ' ' | sort -n)"
	assert_equal "$(rows '\(.trace)' -s trace | sort)" "$(trc script -F trace | sort -u)"
	run -2 trc report -s behaviour
	assert_contains "$output" "did you mean 'behavior'?"
	run -2 trc report -s behavior,filename
	assert_contains "$output" "no one event"
}

@test "perf's ways to name columns" {
	run -0 trc report -i "$TRACE" -q -g none --no-children -F overhead,sample,period,sym
	assert_equal "$(xargs <<<"${lines[0]}")" "30.00% 30 30 [.] lex"
	assert_equal "$(trc report -i "$TRACE" -s +tid)" "$(trc report -i "$TRACE" -s comm,dso,sym,tid)"
	run -2 trc report -i "$TRACE" --sort comm,symbl
	assert_contains "$output" "did you mean 'symbol'?"
	run -2 trc report -i "$TRACE" --group --stdio
	assert_contains "$output" "a table of its own"
	run -2 trc diff -c ratio "$TRACE" "$TRACE"
	assert_contains "$output" "--normalize"
}

@test "a selection that leaves nothing is named, once" {
	local command
	for command in report script export; do
		run -0 --separate-stderr trc "$command" -i "$TRACE" --dsos libc
		assert_contains "$stderr" "--dsos: it takes whole names"
		refute_contains "$stderr" "--stat"
	done
}

@test "the default trace is not mistaken for a pipe, or for perf.data" {
	touch perf.data
	run -1 trc report
	assert_contains "$output" "-i perf.data"
	cp "$TRACE" trc.data
	assert_contains "$(in_terminal 80 'true | trc report --stat')" "not the pipe"
	refute_contains "$(in_terminal 80 'trc report --stat')" "not the pipe"
}

@test "overloads are rows of their own, with their parameters, inlined or not" {
	need c++
	c++ -O2 -g -o program -x c++ - <<-'END'
		#include <sys/mman.h>
		static volatile char *page = (char *)0x200000000000;
		#define TOUCH(n) for (int i = 0; i < (n); i++, page += 4096) *page = 1
		#define APART __attribute__((noinline))
		APART void fill(int n) { TOUCH(n); }
		APART void fill(double n) { TOUCH(7); fill((int)n); TOUCH(1); }
		APART void alone(int n) { TOUCH(n + 1); }
		inline __attribute__((always_inline)) void put(char) { TOUCH(2); }
		inline __attribute__((always_inline)) void put(long) { TOUCH(4); }
		int main(int one, char **)
		{
			mmap((void *)page, 1 << 20, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
			fill(30 * one), fill(10.0 * one), alone(2 * one), put('a'), put(1L);
		}
	END
	CALLS=./program record_calls trc.data
	assert_equal "$(rows '\(.sym) \(.samples) \(.children_samples)' | grep '^fill\|^put\|^alone')" \
		"fill(int) 40 40
fill(double) 8 18
put(long) 0 4
alone 3 3
put(char) 0 2"
	assert_equal "$(stat_of samples -S fill) $(stat_of samples -S 'fill(double)')" "48 8"
	assert_contains "$(trc report --callers 'fill(int)')" "fill(double)"
	assert_equal "$(trc report --callers fill | grep -c 'program!fill(.*)$')" 3
}

@test "a list of names may be a file from Windows" {
	printf '\xef\xbb\xbflex\r\n\r\n parse \r\n' >names
	assert_equal "$(stat_of samples -i "$TRACE" -S file://names)" 40
}
