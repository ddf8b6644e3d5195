#!/usr/bin/env bats

load common

record_faults() {
	trc record -q -e page-faults -c 1 --filter 'addr in 0x200000000000..0x200000004000' "$@"
}

# bats test_tags=core
@test "the default line, and a chosen one" {
	record_faults -- faults 1
	run -0 --separate-stderr trc script
	assert_equal "${#lines[@]}" 4
	[[ ${lines[0]} =~ ^\ {10}faults\ [\ 0-9]{7}\ \[[0-9]{3}\]\ +[0-9]+\.[0-9]{6}:\ {10}1\ page-faults:\ +[0-9a-f]+\ store_page\+0x[0-9a-f]+\ \(/.*/faults\)$ ]]
	assert_equal "$(trc script -F ' Period , EVENT,addr' | head -n 2)" \
		"         1 page-faults:     200000000000
         1 page-faults:     200000001000"
	assert_equal "$(trc script -F-comm,-tid,-cpu,-time,-period,-ip | uniq)" "page-faults: "
}

@test "stacks are leaf first, with a blank line after each" {
	record_faults -g -- faults 1
	trc script -F ip,sym --max-stack 3 | cut -d . -f 1 | awk '{ printf "%s;", $2 }' >frames
	assert_contains "$(<frames)" ";store_page;touch_pages;main;;;load_page;touch_pages;main;;"
	assert_equal "$(trc script -G -F sym | cut -d . -f 1 | xargs)" "store_page load_page load_page load_page"
	assert_equal "$(trc script -F ip,sym --fold-pats touch_ --max-stack 2 | awk 'NF { print $2 }' |
		head -n 2 | xargs)" "store_page main"
}

@test "processes that share a file each get their own addresses" {
	record_faults -- sh -c 'faults 1; faults 1'
	trc script -F pid,ip,sym,dsoff | awk '$3 == "store_page"' >rows
	assert_equal "$(awk '{ print $4 }' rows | uniq | wc -l)" 1
	(($(</proc/sys/kernel/randomize_va_space))) || skip "needs address randomization"
	assert_equal "$(awk '{ print $2 }' rows | uniq | wc -l)" 2
	assert_equal "$(trc script --json | jq -r 'select(.frames[0].sym == "store_page").ip')" \
		"$(awk '{ print "0x" $2 }' rows)"
}

@test "samples of all CPUs come in time order" {
	trc record -q -e page-faults -c 1 -- sh -c 'faults 30 & faults 30; wait'
	trc script -F time --ns | sort -c -n
}

@test "a bad field is refused with the nearest name, and one not recorded with its option" {
	record_faults -- faults 1
	run -2 trc script -F tid,perod
	assert_contains "$output" "did you mean 'period'?"
	run -2 trc script -F phys_addr
	assert_contains "$output" "--phys-data"
	run -2 trc script -F comm,+pid
	assert_contains "$output" "either a whole list"
}

@test "JSON keeps any name exactly, and text stays text" {
	local name=$'\e[2J"\n\xff 1'
	cp "$WORKLOADS/faults" "$name"
	record_faults -- "./$name" 1
	assert_equal "$(trc script --json | jq -r .comm_hex | uniq)" 1b5b324a220aff2031
	assert_equal "$(trc script -F comm | uniq | tr -d ' ')" $'?[2J"?\xef\xbf\xbd_1'
	assert_equal "$(trc script | wc -l)" 4
}

@test "a closed pipe ends it quietly" {
	trc record -q -e page-faults -c 1 -- faults 50
	run -0 bash -o pipefail -c 'trc script | head -n 1 | wc -l'
	assert_equal "$output" 1
	run -1 sh -c 'trc script >/dev/full'
	assert_contains "$output" "No space left"
}

@test "--header puts comments before the same samples" {
	record_faults -- faults 1
	run -0 trc script -f --header
	assert_equal "${lines[0]}" "# ========"
	assert_contains "$output" "# os release : $(uname -r)"
	assert_equal "$(grep -v '^#' <<<"$output")" "$(trc script)"
	assert_equal "$(trc script --header-only)" "$(trc report --header-only)"
}

@test "the steps of --deltatime add up to --reltime" {
	record_faults -- faults 2
	assert_equal "$(trc script --ns -F time --deltatime | tr -d .: | awk '{ print sum += $1 }')" \
		"$(trc script --ns -F time --reltime | tr -d .: | awk '{ print $1 + 0 }')"
	run -2 trc script --json --reltime
}

@test "JSON gives a tracepoint's array by its items" {
	need_root
	trc record -q -e raw_syscalls:sys_enter -- faults 1
	assert_equal "$(trc script --json | jq -c '.fields.args[:3] | select(.[0] == "0x200000000000")')" \
		'["0x200000000000","0x3e8000","0x3"]
["0x200000000000","0x3e8000","0xf"]'
}
