#!/usr/bin/env bats
# `faults N` takes 1,000 faults a round in PAGES: 250 in store_page and 750 in load_page.

load common

PAGES='addr in 0x200000000000..0x2000003e8000'

# assert_accounts SAMPLES: that many were kept, and every other hit is counted.
assert_accounts() {
	local stat
	stat=$(trc report --stat --json | jq -c '.events[0] | [.samples, .count - .filtered - .lost]')
	assert_equal "$stat" "[$1,$1]"
}

# dropped BPF|filter: what the filter dropped in the kernel, or in user space.
dropped() {
	trc report --stat | awk -v kind="($1)" '$2 == kind { n = $4 } END { print n + 0 }'
}

# Each line is the number of samples that `faults 2` leaves in PAGES, where the test runs, and the test.
cases() {
	cat <<-'END'
		200 kernel addr < 0x200000064000
		1000 kernel addr & 0x1000
		8 kernel addr in {0x200000000000, 0x200000002000, 0x200000005000, 0x2000003e7000}
		2000 kernel comm == "faults", mode == user, period == 1, cpu < 8192, ip > 4K
		0 kernel comm ~ "*x*" || mode == kernel || pid == 1 || tid < 2
		2000 kernel comm ~ "f?u[k-m]*s", time > 1ms, id != 0, code_pgsz >= 4K
		2000 kernel mem_op == na, mem_lvl == na, weight == 0, ins_lat == 0, txn == 0
		0 kernel mem_dtlb > l1_hit || data_pgsz == 1G
		500 user ip in sym("store_*")
		1500 user stack has sym("*_page"), !(ip in sym("store_page")), ip in dso("faults")
		650 user ip in sym("store_page") || addr < 0x200000064000
	END
}

@test "trc filter shows the parsed form, the fields and the code, without privileges" {
	if ((EUID == 0)); then
		enter_user_dir
		run -0 as_user trc filter 'CPU==0||cpu==1&&period>1ms' 'ip in sym(main)'
	else
		run -0 trc filter 'CPU==0||cpu==1&&period>1ms' 'ip in sym(main)'
	fi
	assert_equal "${lines[0]}" 'Parsed: (CPU == 0 || (cpu == 1 && period > 1ms)) && ip in sym(main)'
	assert_equal "${lines[1]}" 'Fields: tid, cpu, period, ip'
	assert_contains "$output" 'user space: ip in sym(main)'
	assert_contains "$output" 'call bpf_get_smp_processor_id'
}

@test "the manual has every term and name" {
	local word
	for word in $(trc filter --terms | sed -nE 's/^ +//p; s/^([a-z_0-9]+) [^;]*/\1/p' |
		sed 's/; also//g; s/,//g'); do
		grep -qw -- "$word" "$ROOT/man/trc-filter.7.md" || fail "$word is missing"
	done
}

@test "a bad filter stops record before the command starts or a file is made" {
	run -2 trc record -e page-faults --filter 'perod > 1' -- touch started
	assert_contains "$output" "did you mean 'period'"
	run -2 trc record -e page-faults --filter 'cgroup == /no/such/group' -- touch started
	assert_contains "$output" "no cgroup '/no/such/group'"
	run -2 trc record -e page-faults --filter 'uid == no-such-user' -- touch started
	assert_equal "$(ls)" ""
}

@test "root's filters run in the kernel, and every drop is counted" {
	need_root
	local count place test
	while read -r count place test; do
		echo "$test"
		trc record -q -e page-faults -c 1 --filter "$PAGES" --filter "$test" -- faults 2
		assert_accounts "$count"
		(($(dropped BPF) > 0))
		if [[ $place == user ]]; then
			(($(dropped filter) > 0))
		elif ! trc filter "$PAGES" "$test" | grep -q 'Linux 6.3'; then
			assert_equal "$(dropped filter)" 0
		fi
	done < <(cases)
}

# bats test_tags=core
@test "whatever this kernel cannot test is left to the recorder" {
	need_root
	trc record -q -e page-faults -c 1 \
		--filter "$PAGES, addr & 0x1000 || weight > 0, time > 1, uid == 0" -- faults 2
	assert_accounts 1000
	(($(dropped BPF) > 0))
}

@test "an ordinary user keeps the same samples" {
	enter_user_dir faults
	local count place test
	while read -r count place test; do
		echo "$test"
		as_user trc record -q --call-graph fp -e page-faults -c 1 --filter "$PAGES, $test" -- faults 2
		assert_accounts "$count"
		assert_equal "$(dropped BPF)" 0
	done < <(cases)
}

@test "a finished trace gives the same samples" {
	local count place test
	trc record -q -g -e page-faults -c 1 -d -W --code-page-size --data-page-size --transaction \
		--filter 'id != 0' -- faults 2
	while read -r count place test; do
		echo "$test"
		assert_equal "$(trc script -G -F addr --filter "$PAGES, $test" | wc -l)" "$count"
	done < <(cases)
	run -2 trc script --filter 'phys_addr == 0'
	assert_contains "$output" "phys_addr is not recorded"
}

@test "a symbol that matches nothing is reported" {
	run -0 trc record -e page-faults -c 1 --filter 'ip in {sym(load_page), sym("lod_page")}' -- faults 1
	assert_contains "$output" 'sym("lod_page") matched none'
	refute_contains "$output" 'sym(load_page) matched none'
	run -0 trc report --filter 'ip in dso(libnothing.so)'
	assert_contains "$output" 'dso(libnothing.so) matched none'
	run -0 trc report --filter 'pid == 1, ip in sym(load_page)'
	refute_contains "$output" 'matched none'
}

@test "uid and gid follow a change of user, and stay in the trace" {
	enter_user_dir faults
	trc record -q -e page-faults -c 1 --filter "$PAGES, uid == nobody || gid == 0" -- sh -c '
		faults 1
		setpriv --reuid 65534 --regid 7 --clear-groups faults 2
		setpriv --reuid 8 --regid 7 --clear-groups faults 4'
	assert_accounts 3000
	assert_equal "$(trc script -F addr --filter 'uid == 65534, gid == 7' | wc -l)" 2000
	assert_equal "$(trc script -F addr --filter 'uid == root' | wc -l)" 1000
}

@test "a set of 10,000 pids runs in the kernel" {
	need_root
	mkfifo go
	start sh -c 'read -r _ <go; exec faults 3'
	local pid=$!
	start trc record -e page-faults -c 1 -p "$pid" \
		--filter "$PAGES, pid in {$(seq -s , 3000000 7 3069990), $pid}" 2>log
	await test -s trc.data
	echo >go
	wait "$!"
	assert_accounts 3000
	assert_equal "$(dropped filter)" 0
}

@test "pids are those of trc's namespace" {
	need_root
	unshare --pid --fork true || skip "needs pid namespaces"
	# trc is 1 there, and so is the workload in a namespace further in.
	unshare --pid --fork --mount-proc trc record -q -e page-faults -c 1 \
		--filter "$PAGES, pid in 2..100, tid in 2..100" -- unshare --pid --fork faults 2
	assert_accounts 2000
	unshare --pid --fork --mount-proc trc record -q -e page-faults -c 1 \
		--filter "$PAGES, pid == 1 || pid > 100" -- unshare --pid --fork faults 2
	assert_accounts 0
}

@test "cgroup chooses by path" {
	need_root
	local mount name=trc-filter-$$
	mount=$(findmnt -n -t cgroup2 -o TARGET | head -n 1)
	[[ $mount ]] && mkdir "$mount/$name" || skip "needs to make a version 2 cgroup"
	run trc record -q -e page-faults -c 1 --filter "$PAGES, cgroup == /$name" -- \
		sh -c "faults 1; echo 0 >$mount/$name/cgroup.procs; faults 2"
	rmdir "$mount/$name"
	assert_equal "$status" 0
	assert_accounts 2000
	assert_equal "$(trc script -F addr --filter 'cgroup ~ "/trc-filter-*"' | wc -l)" 2000
}

@test "tracepoints take the kernel's filters, mixed with terms" {
	need_root
	local copy=(dd if=/dev/zero of=/dev/null bs=77 count=50 status=none)
	trc record -q -e syscalls:sys_enter_read --filter '(count == 0115 && !(fd > 0)) || comm ~ "x*"' \
		-- "${copy[@]}"
	assert_accounts 50
	trc record -q -e syscalls:sys_enter_read --filter 'count == 77, ip in dso("nothing") || pid > 0' \
		-- "${copy[@]}"
	assert_accounts 50
	trc record -q -e syscalls:sys_enter_read -- "${copy[@]}"
	assert_equal "$(trc script -F event --filter 'count == 77' | wc -l)" 50
}

@test "a tracepoint's filter can follow a pointer, but only in the kernel" {
	need_root
	trc record -q -e syscalls:sys_enter_openat --filter 'filename.ustring ~ "/dev/nu*", pid > 0' \
		-- cat /dev/null /dev/null /dev/null
	assert_accounts 3
	run -2 trc script --filter 'filename.ustring ~ "/dev/nu*"'
	assert_contains "$output" "only the kernel can test"
}

@test "the signature filter keeps 1 of 14 real PEBS samples" {
	need_shared perf-data/perf.data.weight_struct
	local input=$SHARED/perf-data/perf.data.weight_struct
	assert_equal "$(trc script -i "$input" -G -F addr | wc -l)" 14
	assert_equal "$(trc script -i "$input" -G -F addr --filter 'mem_op == load, mem_dtlb > l1_hit' | wc -l)" 1
}

@test "without BPF, uid and gid hold for processes that end at once" {
	enter_user_dir faults
	as_user trc record -q -e page-faults -c 1 --filter "$PAGES, uid == nobody, gid == 65534" \
		-- sh -c 'faults 1; faults 1; faults 1'
	assert_accounts 3000
}

@test "a filter that is too long for BPF runs in user space" {
	need_root
	run -0 trc record -e page-faults -c 1 \
		--filter "$PAGES, comm ~ {$(seq -s , -f '*a%g*b' 500), '*ts'}" -- faults 1
	assert_contains "$output" "too long for BPF"
	assert_accounts 1000
}
