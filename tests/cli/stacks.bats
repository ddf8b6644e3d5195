#!/usr/bin/env bats
# Stacks of workloads whose call paths are known, and of real programs.

load common

# The frames from a process's entry to main(), and from a function into libraries and the kernel.
START='^_start;([^;]+;){1,2}main'
BELOW='(;.*)?$'

# stacks_of [RECORD OPTION...] -- COMMAND...: writes "root;...;leaf WEIGHT" lines to ./stacks.
stacks_of() {
	trc record -q -g -e cpu-clock -F 2000 "$@" >/dev/null
	fold_stacks trc.data
}

fold_stacks() {
	trc export -f folded --no-inline -i "$1" | cut -d';' -f2- >stacks
}

# percent_of AMONG PATTERN: the share of the stacks that match AMONG which also match PATTERN.
percent_of() {
	AMONG=$1 PATTERN=$2 perl -ne '
		s/ (\d+)$//; my $weight = $1; chomp;
		next unless /$ENV{AMONG}/;
		$all += $weight;
		/$ENV{PATTERN}/ ? $matching += $weight : print STDERR substr($_, 0, 300), "\n";
		END { print 100 * $matching / $all if $all }' stacks
}

# Every stack through leaf() has this path above it.
assert_path() {
	assert_equal "$(percent_of '(^|;)leaf(;|$)' "$1;leaf$BELOW")" 100
}

assert_whole() {
	assert_between "$(percent_of . '^(?!\[truncated\])')" "${1:-99.5}" 100
}

# build COMPILER [OPTION...]: makes ./stacks-built.
build() {
	"$@" -O2 -fomit-frame-pointer -fno-optimize-sibling-calls -pthread -o stacks-built \
		"$ROOT/tests/workloads/stacks.c"
}

check_built() {
	stacks_of -- ./stacks-built plt 80
	assert_equal "$(percent_of case_plt "$START;case_plt$BELOW")" 100
	assert_whole
}

# bats test_tags=core
@test "a stack is whole with and without frame pointers" {
	for program in stacks stacks-fp; do
		stacks_of -- $program plain
		assert_path "$START;case_plain;middle"
	done
}

@test "4,200 frames in more than 1 MiB are whole" {
	need_root
	stacks_of -- stacks deep 100
	assert_path "$START;case_deep(;recurse){4200}"
	assert_equal "$(stat_of lost)" 0
}

# bats test_tags=core
@test "a deep stack whose outer frames change is never given the earlier ones" {
	need_root
	stacks_of -- stacks changing 100
	assert_equal "$(percent_of ';in_first' "$START;case_changing;first(;descend){400};in_first")" 100
	assert_equal "$(percent_of ';in_second' "$START;case_changing;second(;descend){400};in_second")" 100
}

@test "untouched pages do not end a stack" {
	need_root
	stacks_of -F 200 -- stacks sparse
	assert_path "$START;case_sparse;middle"
}

@test "a stack past a limit keeps its innermost frames under [truncated]" {
	need_root
	stacks_of -F 200 -- stacks too_deep
	assert_path '^\[truncated\](;shallow_recurse){8180,8191}'
	stacks_of -- stacks too_large
	assert_path '^\[truncated\];case_too_large;middle'
}

@test "a thread's stack reaches the thread's entry" {
	need_root
	stacks_of -F 200 -- stacks thread
	assert_path '^(?!\[truncated\])[^;]+;[^;]+;thread_main(;recurse){1000}'
}

@test "through a libc callback" {
	stacks_of -- stacks callback
	assert_path "$START;case_callback(;[^;]+){1,4};compare"
}

@test "through a signal handler" {
	stacks_of -- stacks signal
	assert_path "$START;case_signal;interrupted(;[^;]+){1,3};handler"
}

# bats test_tags=core
@test "through a signal handler on its own stack" {
	need_root
	stacks_of -- stacks altstack
	assert_path "$START;case_altstack;interrupted(;[^;]+){1,3};handler"
}

@test "through a call that is a function's last instruction" {
	stacks_of -- stacks last_call
	assert_path "$START;case_last_call;never_returns"
}

@test "through a frame that is realigned" {
	stacks_of -- stacks realigned
	assert_path "$START;case_realigned;realigned;middle"
}

@test "through the vDSO" {
	stacks_of -- stacks vdso 100
	assert_contains "$(trc script -F ip,dso)" '[vdso]'
	assert_equal "$(percent_of 'clock_gettime' "$START;case_vdso;")" 100
	assert_whole
}

@test "through generated code" {
	stacks_of -- stacks jit
	assert_path "$START;case_jit;run_generated;[^;]+;middle"
}

@test "a bad frame pointer in generated code cuts the stack, and invents no frame" {
	stacks_of -- stacks bad_jit
	assert_path '^\[truncated\];[^;]+;middle'
}

# bats test_tags=core
@test "the kernel's frames join the user's" {
	need_root
	stacks_of -- stacks kernel
	# An emulator takes interrupts mostly on the way in, and seldom in the call itself.
	local call='(do_syscall_64|el0_svc)'
	assert_equal "$(percent_of "getppid;.*$call" "$START;case_kernel;\w*getppid;.+$call")" 100
}

@test "through the PLT of each linker" {
	need ld.gold ld.lld mold
	build cc -c
	mv stacks-built stacks.o
	for linker in bfd gold lld mold; do
		cc -fuse-ld=$linker -pthread -o stacks-built stacks.o
		check_built
	done
}

@test "a static program" {
	build cc -static
	check_built
}

@test "a program with .debug_frame alone" {
	build cc -g -gz -fno-asynchronous-unwind-tables -fno-unwind-tables
	stacks_of -- ./stacks-built plain
	assert_path "$START;case_plain;middle"
}

@test "a program with frame pointers alone" {
	cc -O1 -fno-omit-frame-pointer -fno-asynchronous-unwind-tables -fno-unwind-tables -pthread \
		-o stacks-built "$ROOT/tests/workloads/stacks.c"
	stacks_of -- ./stacks-built plain
	assert_between "$(percent_of ';leaf' "$START;case_plain;middle;leaf")" 98 100
}

@test "a program with neither gives cut stacks" {
	build cc -fno-asynchronous-unwind-tables -fno-unwind-tables
	stacks_of -- ./stacks-built plain
	assert_path '^\[truncated\](;middle)?'
}

@test "a Go program, stripped or not" {
	need_root
	need go
	go build -o gopher "$ROOT/tests/workloads/stacks.go"
	stacks_of -- ./gopher
	assert_equal "$(percent_of 'main\.leaf$' '^runtime\.goexit[^;]*;(main\.main\.\w+;)?main\.worker;main\.middle;main\.leaf$')" 100
	assert_whole 98
	strip gopher
	stacks_of -- ./gopher
	assert_whole 98
}

@test "through the generated code of Node.js" {
	check_real node -e 'const f = n => n < 2 ? n : f(n - 1) + f(n - 2); f(35)'
}

@test "processes that live 3 ms, from exec to exit" {
	stacks_of -- bash -c 'for _ in {1..50}; do stacks plain 2; done'
	assert_path "$START;case_plain;middle"
	assert_whole
}

@test "an ordinary user gets whole stacks of 40 KiB, and loses none" {
	enter_user_dir stacks
	as_user trc record -q -g -- stacks medium 200
	fold_stacks trc.data
	assert_path "$START;case_medium(;recurse){150}"
	assert_equal "$(stat_of lost)" 0
}

@test "a ring that overflows never gives a sample another's stack" {
	need_root
	stacks_of -m 16 -- bash -c 'stacks deep 30 & stacks plain 60; wait'
	local cut='^\[truncated\]((;recurse)*|(((;__libc_[a-z_]+)*;main)?;case_plain)?;middle)'
	assert_equal "$(percent_of ';leaf' "($cut|$START;case_plain;middle|$START;case_deep(;recurse){4200});leaf")" 100
}

@test "the stack dumps in a perf.data" {
	need_perf
	"$PERF" record -q --no-bpf-event -e cpu-clock -F 500 --call-graph dwarf,65528 -- stacks medium
	fold_stacks perf.data
	assert_path "$START;case_medium(;recurse){150}"
	"$PERF" record -q --no-bpf-event -e cpu-clock -F 500 --call-graph dwarf -- stacks medium
	fold_stacks perf.data
	assert_path '^\[truncated\](;recurse){25,31}'
}

check_real() {
	need_root
	need "$1"
	trc record -q -g -- "$@" >/dev/null
	fold_stacks trc.data
	assert_whole "${WHOLE:-}"
	assert_between "$(stat_of samples)" 200 1e9
	assert_equal "$(stat_of lost)" 0
}

@test "clang's stacks are whole" {
	echo '#include <map>
		int main() { return std::map<int, int>{ { 1, 2 } }.size(); }' >heavy.cc
	check_real clang++ -O2 -c heavy.cc
}

@test "gcc's stacks are whole" {
	check_real gcc -O2 -g -c "$ROOT/tests/workloads/stacks.c" "$ROOT/tests/workloads/faults.c"
}

@test "python's stacks are whole" {
	check_real python3 -c 'import json
for _ in range(3): json.loads(json.dumps(sorted(map(str, range(100000)))))'
}

@test "rustc's stacks are whole" {
	echo 'fn main() { println!("{:?}", std::collections::BTreeSet::from([1])); }' >set.rs
	# Its hash function is assembly code with no CFI, and weighs much in so short a run.
	WHOLE=98 check_real rustc -O --emit obj set.rs
}

@test "git's stacks are whole" {
	need git
	git init -q
	seq 3000000 >numbers
	check_real git add numbers
}
