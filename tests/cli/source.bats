#!/usr/bin/env bats
# Inlined calls and source lines, and the debug files that they come from.

load common
load symbols

# build COMPILER FLAG...: the inlines workload, as ./program.
build() {
	need "$1"
	"$1" -O2 -g "${@:2}" -c -o program.o "$SOURCES/inlines.c"
	"$1" "${@:2}" -Wno-unused-command-line-argument -o program program.o
}

# Leaves the debug information and the symbols in program.debug only.
split_off() {
	objcopy --only-keep-debug program program.debug
	strip program
}

# The most frequent stack, as "FUNCTION:FILE:LINE ...".
hottest() {
	trc script --json "$@" |
		jq -r '.frames | map("\(.sym):\(.file // "" | sub(".*/"; "")):\(.line)") | join(" ")' |
		sort | uniq -c | sort -rn | awk 'NR == 1 { print $2, $3, $4 }'
}

line_of() {
	grep -nF "$1" "$SOURCES/inlines.c" | cut -d: -f1
}

assert_expanded() {
	local stack expected
	stack=$(hottest "$@")
	expected="inner:inlines.c:($(line_of 'for (int')|$(line_of '* 31'))"
	expected+=" middle:inlines.c:$(line_of 'inner();') host:inlines.c:$(line_of 'middle();')"
	[[ $stack =~ ^$expected$ ]] || fail "expected '$expected', got '$stack'"
}

check_compiler() {
	build "$@"
	sample -g -- ./program 40
	assert_expanded
}

@test "gcc and clang, with DWARF 4 and 5" {
	check_compiler gcc -gdwarf-4
	check_compiler gcc -gdwarf-5
	check_compiler gcc -flto
	check_compiler clang -gdwarf-4
	check_compiler clang -gdwarf-5 -ffunction-sections
	run -0 readelf -S program
	refute_contains "$output" .debug_aranges
}

@test "split DWARF" {
	check_compiler gcc -gsplit-dwarf -gdwarf-4
	check_compiler gcc -gsplit-dwarf -gdwarf-5
	check_compiler clang -gsplit-dwarf -gdwarf-4
	check_compiler clang -gsplit-dwarf -gdwarf-5
	rm program.dwo
	run -0 trc script
	assert_contains "$output" "program.dwo is missing or stale"
}

@test "compressed sections" {
	local method
	build cc
	sample -g -- ./program 40
	mv program plain
	for method in zlib zlib-gnu zstd; do
		objcopy --compress-debug-sections=$method plain program
		assert_expanded
	done
}

@test "every sampled address of a C++ program agrees with addr2line" {
	need c++ llvm-addr2line
	c++ -O2 -g -no-pie -o program -x c++ - <<-'EOF'
		#include <algorithm>
		#include <map>
		#include <vector>
		int main() {
			std::map<unsigned, unsigned> counts;
			std::vector<unsigned> all;
			for (unsigned i = 0; i < 600000; i++)
				all.push_back(counts[i * 2654435761u % 5000] += i);
			std::sort(all.begin(), all.end(), [](auto a, auto b) { return a % 999 < b % 999; });
			return all.empty();
		}
	EOF
	sample -F 10000 -- ./program
	trc script --json --no-demangle --dsos program | jq -r 'select(.frames[-1].line > 0) | [.ip,
		(.frames[] | (select(.inlined) | .sym), "\(.file | sub(".*/"; "")):\(.line)")] | join(" ")' |
		sort -u >ours
	assert_between "$(awk 'NF > 4' ours | wc -l)" 20 10000
	# The outermost name is left out: it is the symbol's, which may have a suffix.
	cut -d' ' -f1 ours | llvm-addr2line -afi -e program | sed 's/ (discr.*//; s|.*/||' |
		awk '/^0x/ && NR > 1 { print "" } { printf "%s ", $0 } END { print "" }' |
		awk '{ $(NF - 1) = $NF; NF--; print }' >theirs
	diff ours theirs
}

@test "--sort srcline, -F +srcline and --no-inline" {
	sample -g -- inlines 60
	run -0 trc report --sort srcline --no-children
	assert_contains "$output" "inlines.c:$(line_of '* 31')"
	run -0 trc script -F +srcline
	assert_contains "$output" "inlines.c:$(line_of 'middle();')"
	assert_contains "$output" "(inlined)"
	run -0 trc script --no-inline
	refute_contains "$output" middle
}

@test "a debug link, checked by build-id or by checksum" {
	local id
	mkdir .debug
	for id in sha1 none; do
		rm -f .debug/*
		build cc -Wl,--build-id=$id
		split_off
		objcopy --add-gnu-debuglink=program.debug program
		sample -g -- ./program 40
		assert_expanded
		mv program.debug .debug
		assert_expanded
	done
}

@test "a stale debug file is ignored, with a message" {
	local id
	for id in sha1 none; do
		build cc -Wl,--build-id=$id
		split_off
		objcopy --add-gnu-debuglink=program.debug program
		cc -O2 -g -Dhost=stale -Wl,--build-id=$id -o program.debug "$SOURCES/inlines.c"
		sample -- ./program 40
		run -0 trc report
		assert_contains "$output" "ignoring the stale debug file $PWD/program.debug"
		assert_never 'stale|host'
	done
}

@test "a build-id directory under --symfs serves even without the program" {
	local id linker
	for linker in bfd gold lld mold; do
		build cc -fuse-ld=$linker -Wl,--build-id || continue
		split_off
		sample -g -- ./program 40
		assert_never host
		id=$(build_id program)
		install -D program.debug "root/usr/lib/debug/.build-id/${id:0:2}/${id:2}.debug"
		assert_expanded --symfs root
		rm program
		assert_expanded --symfs root
	done
	[[ -e trc.data ]]
}

@test "names that dwz moved to a shared file" {
	need dwz
	build cc
	cp program twin
	dwz -m common.debug -M common.debug program twin
	sample -g -- ./program 40
	assert_expanded
	rm common.debug
	run -0 trc script
	assert_contains "$output" "common.debug is missing or stale"
	assert_mostly host
}

@test "debuginfod serves the reader, and is never asked by the recorder" {
	need python3
	local id
	build cc
	split_off
	id=$(build_id program)
	install -D program.debug "served/buildid/$id/debuginfo"
	install -D program "served/buildid/$id/executable"
	start python3 -u -m http.server -b 127.0.0.1 -d served 0 >port 2>requests
	await grep -q port port
	DEBUGINFOD_URLS=$(grep -o 'http://[0-9.:]*' port)
	export DEBUGINFOD_URLS DEBUGINFOD_CACHE_PATH=$PWD/cache no_proxy=127.0.0.1
	sample -g -- ./program 40
	[[ ! -s requests ]]
	rm program
	assert_expanded
	grep -q "$id/debuginfo" requests
}
