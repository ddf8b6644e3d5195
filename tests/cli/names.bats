#!/usr/bin/env bats
# Function names: where they come from, and that they outlast the files.

load common
load symbols

@test "a stripped library is named from its dynamic symbols, and no further than they reach" {
	build_shares libshares.so hidden -shared -fPIC -s -Dmain=run -Dstatic= \
		-Wl,--version-script=<(echo '{ global: run; light; local: *; };')
	echo 'int run(int, char **); int main(int n, char **v) { return run(n, v); }' |
		cc -x c - -o program -L. -lshares -Wl,-rpath,"$PWD"
	sample -- ./program 200
	assert_between "$(share_of light)" 20 40
	assert_between "$(share_of 'light|run')" 20 40
	run -0 trc report
	assert_contains "$output" "it is stripped"
}

@test "PLT stubs are named whichever linker laid them out" {
	local flags
	for flags in -fuse-ld={bfd,gold,lld,mold} "-fcf-protection -Wl,-z,ibtplt" "-no-pie -Wl,-z,now"; do
		# shellcheck disable=SC2086
		cc -O2 -o program "$SOURCES/libcalls.c" $flags 2>/dev/null || continue
		sample -F 10000 -- ./program plt
		assert_between "$(share_of labs@plt)" 0.1 90
		assert_between "$(share_of 'labs@plt|main|labs|imaxabs')" 95 100
	done
	[[ -e trc.data ]]
}

# bats test_tags=core
@test "the vDSO is named" {
	sample -- libcalls vdso
	assert_mostly '__(vdso|kernel)_clock_gettime' --dsos '[vdso]'
}

# bats test_tags=core
@test "the kernel is named as /proc/kallsyms names it" {
	need_root
	trc record -q -e cpu-clock:k -F 2000 -- dd if=/dev/urandom of=/dev/null bs=64k count=500
	trc script -F ip,sym | sort -u >named
	[[ -s named ]]
	# Sorted among the kernel's symbols, each address follows the one that holds it.
	{ awk '{ print $1, 0, $3 }' /proc/kallsyms; awk '{ print $1, 1, $2 }' named; } | LC_ALL=C sort |
		awk '$2 == 0 { if ($1 "" != start) delete names; start = $1 ""; names[$3] }
			$2 == 1 && !($3 in names) { print; wrong = 1 } END { exit wrong }'
}

# bats test_tags=guest
@test "a kernel module is named" {
	need_guest
	# The guest reads the host's files through this module.
	trc record -q -e cpu-clock:k --call-graph fp -- ls -lR /usr/include/linux/netfilter >/dev/null
	run -0 trc script -F ip,sym,dso
	assert_contains "$output" "p9_client_rpc ([9pnet])"
}

@test "C++ names are demangled without parameters, unless --no-demangle" {
	need c++
	c++ -O2 -I"$SOURCES" -o program -x c++ - <<-'EOF'
		#include "spin.h"
		namespace farm { template <class T> struct Pen { NAMED void fill(T ms) { spin_ms(ms); } }; }
		int main() { farm::Pen<long>().fill(100); }
	EOF
	sample -- ./program
	assert_mostly 'farm::Pen<long>::fill'
	assert_mostly _ZN4farm3PenIlE4fillEl --no-demangle
}

@test "Rust names are demangled in both schemes" {
	need rustc
	cat >farm.rs <<-'EOF'
		mod pen {
		    #[inline(never)]
		    pub fn fill() { for turn in 0..200_000_000u64 { std::hint::black_box(turn); } }
		}
		fn main() { pen::fill() }
	EOF
	RUSTC_BOOTSTRAP=1 rustc -O -Zunstable-options -Csymbol-mangling-version=legacy farm.rs
	sample -- ./farm
	assert_mostly farm::pen::fill
	assert_mostly '_ZN.*' --no-demangle
	RUSTC_BOOTSTRAP=1 rustc -O -Csymbol-mangling-version=v0 farm.rs
	sample -- ./farm
	assert_mostly farm::pen::fill
	assert_mostly '_R.*' --no-demangle
}

@test "names outlast a rebuild and a deletion, with and without a build-id" {
	local id
	for id in sha1 none; do
		build_shares program before -Wl,--build-id=$id
		sample -- ./program 100
		build_shares program after -Wl,--build-id=$id
		assert_mostly before
		run -0 trc script -F ip,sym,srcline
		refute_contains "$output" spin.h
		rm program
		assert_mostly before
	done
}

@test "a program that is replaced during the run keeps each build's names" {
	local id replace
	for id in sha1 none; do
		build_shares one before -Wl,--build-id=$id
		build_shares two after -Wl,--build-id=$id
		for replace in cp "cp -p" "cp --remove-destination"; do
			cp one program
			sample -- sh -c "./program 100; $replace two program; ./program 100"
			assert_between "$(share_of before)" 22 38
			assert_between "$(share_of after)" 22 38
		done
	done
}

@test "a program that was deleted before the attach is named" {
	build_shares program before -Wl,--build-id=none
	start ./program 100000
	await grep -q "$PWD/program" "/proc/$!/maps"
	rm program
	build_shares program after -Wl,--build-id=none
	sample -p $! --duration 0.3
	assert_mostly before
}

@test "an ordinary user's deleted program is named too" {
	enter_user_dir shares
	start setpriv --reuid 65534 --regid 65534 --clear-groups ./shares 100000
	await grep -q "$PWD/shares" "/proc/$!/maps"
	rm shares
	as_user trc record -q -e cpu-clock:u -p $! --duration 0.3
	assert_mostly heavy
}

@test "a program that runs from a memfd is named" {
	need python3
	sample -- python3 -Sc 'import os, sys
fd = os.memfd_create("program")
os.write(fd, open(sys.argv[1], "rb").read())
os.execve(fd, ["program", "200"], {})' "$WORKLOADS/shares"
	assert_mostly heavy --comms "$(trc script -F comm | tail -n 1 | xargs)"
}

@test "a program of a container that is gone is not taken for the file outside" {
	need_root
	local id mount
	mkdir box work upper image
	for id in sha1 none; do
		build_shares image/program inside -Wl,--build-id=$id
		build_shares box/program outside -Wl,--build-id=$id
		for mount in "mount -t tmpfs none box && cp image/program box" \
			"mount -t overlay -o lowerdir=image,upperdir=upper,workdir=work none box"; do
			unshare -m sh -c "$mount" || continue
			sample -- unshare -mpf sh -c "$mount && box/program 200"
			assert_mostly inside
			assert_never outside
		done
	done
	[[ -e trc.data ]] || skip "needs mount namespaces"
}

@test "a perf.data is never resolved against another build, and --symfs finds the right one" {
	need_perf
	local mode
	mkdir -p "copy$PWD"
	for mode in --buildid-mmap --no-buildid; do
		build_shares program before
		"$PERF" record -q -N --no-bpf-event $mode -e cpu-clock:u -o perf.data ./program 100
		assert_mostly before -i perf.data
		cp program "copy$PWD"
		build_shares other after
		cp other program
		assert_never 'before|after' -i perf.data
		run -0 trc report -i perf.data
		assert_contains "$output" "another build"
		assert_mostly before -i perf.data --symfs copy
	done
}

@test "MiniDebugInfo names what the dynamic symbols lack" {
	need xz
	build_shares program before
	objcopy --only-keep-debug program mini
	objcopy -S --keep-symbol before mini
	xz mini
	objcopy -S --add-section .gnu_debugdata=mini.xz program
	sample -- ./program 100
	assert_mostly before
	assert_never light
}
