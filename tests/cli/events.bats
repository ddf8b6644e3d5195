#!/usr/bin/env bats

load common

# pmu NAME TYPE [FILE=TEXT...]: adds a PMU to the made-up machine.
pmu() {
	local directory=sys/bus/event_source/devices/$1 file
	mkdir -p "$directory"/{format,events,caps}
	echo "$2" >"$directory/type"
	for file in "${@:3}"; do
		echo "${file#*=}" >"$directory/${file%%=*}"
	done
}

# intel NAME TYPE [FILE=TEXT...]
intel() {
	pmu "$1" "$2" format/event=config:0-7 format/umask=config:8-15 format/inv=config:23 \
		format/ldlat=config1:0-15 events/mem-loads=event=0xcd,umask=0x1,ldlat=3 \
		events/mem-stores=event=0xcd,umask=0x2 caps/max_precise=3 "${@:3}"
}

amd() {
	pmu cpu 4 format/event=config:0-7,32-35 format/umask=config:8-15
	pmu ibs_op 11 format/cnt_ctl=config:19 "$@"
}

hybrid() {
	intel cpu_core 4 cpus=0 events/mem-loads-aux=event=0x03,umask=0x82
	intel cpu_atom 10 cpus=1 events/mem-loads=event=0xd0,umask=0x5,ldlat=3 \
		events/mem-stores=event=0xd0,umask=0x6
}

plan() {
	SYSFS_PATH=$PWD/sys trc record --dry-run "$@" -- true
}

# attributes 'NAME...' OPTION...: a line for each event, with its name and those attributes.
attributes() {
	plan "${@:2}" | awk -v wanted=" $1 " '
		/^[^ ]/ { printf "%s%s", separator, $1; separator = "\n" }
		/^ / && index(wanted, " " $1 " ") { printf " %s=%s", $1, $2 }
		END { print "" }'
}

SIGNATURE='mem_op == load, mem_dtlb > l1_hit'

@test "the default is cycles where there is a PMU, on each kind of core" {
	assert_equal "$(attributes type)" "cpu-clock type=1"
	hybrid
	assert_equal "$(attributes 'type config')" "cpu_atom/cycles/ type=0 config=0xa00000000
cpu_core/cycles/ type=0 config=0x400000000"
	rm -r sys
	amd
	assert_equal "$(attributes 'type config')" "cycles type=0 config=0"
}

@test "terms fill the bits that sysfs names" {
	intel cpu 4 format/event=config:0-7,32-35 events/mem-loads.scale=2
	assert_equal "$(attributes 'config config1 precise_ip' \
		-e 'CPU/Event=0x1c2, umask=3, inv/,cpu/ldlat=50,mem-loads/pp,mem-stores:u,cpu/r1a8/' |
		sed 's/.*[/u]p* //')" "config=0x1008003c2
config=0x1cd config1=0x32 precise_ip=2
config=0x2cd precise_ip=3
config=0x1a8"
	run -2 plan -e cpu/umask=0x100/
	assert_contains "$output" "at most 0xff"
	run -2 plan -e cpu/umaks=1/
	assert_contains "$output" "did you mean 'umask'?"
	run -2 plan -e mem-store
	assert_contains "$output" "did you mean 'mem-stores'?"
}

@test "attributes are those that perf makes" {
	need_perf
	intel cpu 4
	for event in cpu/event=0x3c,umask=1,inv/k cpu/mem-loads,ldlat=31/pp L1-icache-prefetch-misses \
		dTLB-stores:u stalled-cycles-backend r1a8 minor-faults:I; do
		theirs=$(SYSFS_PATH=$PWD/sys "$PERF" stat -vv -e "$event" true 2>&1 | awk '
			/^perf_event_attr/ { n++ }
			n == 1 { sub(/{ bp_addr, config1 }/, "config1") }
			n == 1 && $1 ~ /^(type|config1?|precise_ip|exclude_(user|kernel|idle))$/ { print $1 "=" $2 }')
		ours=$(attributes 'type config config1 precise_ip exclude_user exclude_kernel exclude_idle' \
			-e "$event" | tr ' ' '\n' | tail -n +2)
		assert_equal "$(grep -v '=0$' <<<"$ours" | sort)" "$(grep -v '=0$' <<<"$theirs" | sort)"
	done
}

@test "a memory filter on AMD chooses ibs_op, with nothing excluded" {
	amd
	run -0 plan --filter "$SIGNATURE"
	assert_contains "$output" DATA_SRC
	refute_contains "$output" "  exclude_guest"
	assert_equal "$(attributes 'type exclude_kernel exclude_hv' --filter "$SIGNATURE")" "ibs_op// type=11"
	assert_equal "$(attributes 'type precise_ip' -ad -e ibs_op//p)" "ibs_op//p type=11 precise_ip=1"
	run -2 plan -e ibs_op//u
	assert_contains "$output" "mode == user"
	amd format/swfilt=config2:0
	assert_equal "$(attributes config2 -e ibs_op//u)" "ibs_op//u config2=0x1"
}

@test "on Intel it chooses loads and stores, which are not batched past the filter" {
	intel cpu 4
	assert_equal "$(attributes 'config config1 precise_ip use_clockid' -c 1000 --filter 'weight > 9')" \
		"cpu/mem-loads,ldlat=30/P config=0x1cd config1=0x1e precise_ip=3 use_clockid=1
cpu/mem-stores/P config=0x2cd precise_ip=3 use_clockid=1"
	assert_equal "$(plan -c 1000 --filter 'weight > 9' | grep -c 'sample_type.*TIME')" 2
}

@test "on a hybrid each kind of core has its own, and the big ones an auxiliary leader" {
	hybrid
	assert_equal "$(attributes 'type config sample_period' -c 999 --filter "$SIGNATURE")" \
		"cpu_atom/mem-loads,ldlat=30/P type=10 config=0x5d0 sample_period=999
cpu_atom/mem-stores/P type=10 config=0x6d0 sample_period=999
cpu_core/mem-loads-aux/ type=4 config=0x8203
cpu_core/mem-loads,ldlat=30/P type=4 config=0x1cd sample_period=999
cpu_core/mem-stores/P type=4 config=0x2cd sample_period=999"
	assert_equal "$(attributes '' -e '{cpu_core/mem-loads-aux/,cpu_core/mem-loads/}:P' | wc -l)" 2
	assert_equal "$(attributes '' -e '{cycles,instructions}' | xargs)" \
		"cpu_atom/cycles/ cpu_atom/instructions/ cpu_core/cycles/ cpu_core/instructions/"
}

@test "without PEBS or IBS it falls back to mem-faults, and says so" {
	need_root
	[[ $(uname -m) == x86_64 ]] || skip "needs x86-64"
	intel cpu 4 caps/max_precise=0
	run -0 plan --filter "$SIGNATURE"
	assert_contains "$output" "mem-faults, which sees only the misses that reach the kernel"
}

@test "tracepoints take wildcards, and work where tracefs is not mounted" {
	need_root
	run -0 unshare -m sh -ec 'umount -a -t tracefs,debugfs || true
		cat /proc/self/mountinfo >before
		trc record -q -e "SCHED:sched_process_ex[ei][ct]" -- true
		cmp before /proc/self/mountinfo'
	assert_equal "$(trc script --json | jq -r '"\(.event) \(.fields.filename // .fields.comm)"' |
		sed 's| .*/| |' | xargs)" "sched:sched_process_exec true sched:sched_process_exit true"
	run -2 trc record -e sched:sched_swich -- true
	assert_contains "$output" "did you mean 'sched:sched_switch'?"
}

@test "list shows what the machine has, and record takes those names" {
	run -0 trc list sw
	assert_contains "$output" "page-faults OR faults"
	refute_contains "$output" Tracepoint
	mkdir sys
	run -0 --separate-stderr env SYSFS_PATH="$PWD/sys" trc list hw
	assert_equal "$output" ""
	intel cpu 4
	names=$(SYSFS_PATH=$PWD/sys trc list hw cache sw 'cpu/mem*' | awk '{ print $1 }' | paste -sd ,)
	assert_contains "$names" L1-dcache-load-misses
	assert_equal "$(attributes '' -e "$names" | paste -sd ,)" "$names"
}

@test "list has the kernel's tracepoints" {
	need_root
	assert_equal "$(trc list 'sched:*' | awk '{ print $1 }' | sort)" \
		"$(unshare -m sh -c 'mount -t tracefs none /sys/kernel/tracing
			grep ^sched: /sys/kernel/tracing/available_events' | sort)"
}

@test "an ordinary user still gets a list" {
	enter_user_dir
	run -0 as_user trc list
	assert_contains "$output" cpu-clock
}
