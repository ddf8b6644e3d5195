#!/usr/bin/env bats

load common

# From Debian's 6.1 booted with profile=2: its /proc/profile, the part of its /proc/kallsyms that
# the ticks touch, and what readprofile printed there.
SAVED=$ROOT/tests/data/kprofile

@test "777 sleeps are 777 calls from do_nanosleep" {
	need_root
	trc kprofile --schedule -- naps 777 2000 >table
	assert_equal "$(awk '$2 == "do_nanosleep" { print $1 }' table)" 777
}

@test "ticks fall in the functions that a command keeps busy, and follow its kernel time" {
	need_root
	trc kprofile -- bash -c 'faults 300; times >used' >table
	assert_contains "$(sort -nr table | head -n 12)" fault
	assert_equal "$(grep -cvE '^ *[0-9]+ [^ ]+ +[0-9]+\.[0-9]{4}$' table)" 1
	assert_equal "$(awk '$2 == "total" { print $1 }' table)" \
		"$(head -n -2 table | awk '{ sum += $1 } END { print sum }')"
	local kernel_ms
	kernel_ms=$(awk -F '[ms ]' 'END { printf "%d", $5 * 1000 }' used)
	assert_between "$(awk '$2 == "total" { print $1 }' table)" $((kernel_ms / 2)) $((kernel_ms * 2))
}

@test "time in user mode gives next to no ticks" {
	need_root
	trc kprofile -- contend 1 300 >table
	assert_between "$(awk '$2 == "total" { print $1 }' table)" 0 60
}

@test "--duration ends a command, whose own status is passed on otherwise" {
	need_root
	run -0 trc kprofile --schedule --duration 0.2 -- naps 100000 1000
	assert_contains "$output" do_nanosleep
	run -7 trc kprofile -- sh -c 'exit 7'
}

@test "--from prints what readprofile printed" {
	zcat "$SAVED/profile.gz" >profile
	trc kprofile --from profile --map "$SAVED/kallsyms" | diff - "$SAVED/readprofile.txt"
	sed 's/$/\r/' "$SAVED/kallsyms" >crlf
	trc kprofile --from - -m crlf <profile | diff - "$SAVED/readprofile.txt"
}

@test "--from refuses other files, cut copies and another kernel's symbols" {
	zcat "$SAVED/profile.gz" >profile
	run -1 trc kprofile --from "$SAVED/kallsyms" -m "$SAVED/kallsyms"
	assert_contains "$output" 'not a copy of /proc/profile'
	head -c 100000 profile >short
	run -1 trc kprofile --from short -m "$SAVED/kallsyms"
	assert_contains "$output" 'check that the copy is whole'
	printf 'ffffffff81000000 T _stext\nffffffff81400000 T _etext\n' >other
	run -1 trc kprofile --from profile -m other
	assert_contains "$output" '--map'
	sed 's/^[0-9a-f]*/0000000000000000/' "$SAVED/kallsyms" >hidden
	run -1 trc kprofile --from profile -m hidden
	assert_contains "$output" 'as root'
	run -2 trc kprofile --from profile --schedule
}
