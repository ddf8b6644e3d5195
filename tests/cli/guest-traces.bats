#!/usr/bin/env bats
# Reads here what guest.bats recorded in an arm64 guest.

load common

setup() {
	[[ -n ${TRC_GUEST_TRACES:-} ]] || skip "runs under ./bootstrap test-kernels arm64"
	cd "$TRC_GUEST_TRACES" || return
}

@test "an arm64 trace has its counts, names and source lines here" {
	assert_contains "$(trc report -i faults.trc --header-only)" aarch64
	assert_equal "$(trc script -i faults.trc --json | jq -sc 'map(.frames[0] |
		"\(.sym | sub("[.].*"; "")) \(.file | sub(".*/"; ""))") | group_by(.) | map([.[0], length])')" \
		'[["load_page faults.c",225],["store_page faults.c",75]]'
}

@test "its stacks, through libc and the kernel, are those that the guest saw" {
	trc export -i kernel.trc -f folded --no-inline | diff - kernel.folded
	grep -q '^stacks;_start;.*;main;case_kernel;.*getppid;.*el0_svc' kernel.folded
}
