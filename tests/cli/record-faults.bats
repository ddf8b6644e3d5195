#!/usr/bin/env bats
# trc record: when things go wrong, and when it runs for long.

load common
load record

# bats test_tags=core
@test "SIGKILL leaves a trace with names, and the target runs on" {
	start_recorder "${WATCH[@]}" --filter 'pid > 1' -- sh -c 'hits now 9; hits family 1; touch survived'
	await has_samples 9
	kill -KILL "$RECORDER"
	wait "$RECORDER" || true
	touch go
	await test -e survived
	assert_equal "$(tally .frames[0].sym 2>/dev/null)" "hit=9"
	assert_equal "$(trc report --stat --json 2>/dev/null | jq .complete)" false
}

@test "SIGKILL leaves no BPF program or map behind" {
	need_root
	need bpftool
	start_workload hits family 1
	start_recorder -g "${WATCH[@]}" --filter 'pid > 1' -p "$TARGET"
	held=$(cat "/proc/$RECORDER"/fdinfo/* | sed -n 's/^\(prog\|map\)_id:\t/\1 show id /p')
	assert_contains "$held" prog
	kill -KILL "$RECORDER"
	while read -r query; do
		await sh -c "! bpftool $query"
	done <<<"$held"
}

@test "a full disk ends it with an error and a readable trace" {
	need_root
	mkdir disk
	# shellcheck disable=SC2016 # the inner shell expands these
	run -1 unshare --mount sh -c '
		mount -t tmpfs -o size=192k tmpfs disk || exit 99
		trc record -o disk/trc.data -e page-faults -c 1 -- faults 100000
		status=$?
		cp disk/trc.data .
		exit $status'
	assert_contains "$output" "No space left on device"
	has_samples 1
}

@test "a limit on file size is an error, not a signal" {
	run -1 bash -c 'ulimit -f 8; trc record -e page-faults -c 1 -- faults 50'
	assert_contains "$output" "File too large"
}

@test "a stopped recorder counts its loss, and names what appeared meanwhile" {
	start_recorder -m 64K "${WATCH[@]}" -- hits flood 5000
	await test -e ready
	go_while_stopped flooded
	await has_samples 1
	touch again
	wait "$RECORDER"
	assert_accounted
	assert_equal "$(($(stat_of samples) + $(stat_of lost)))" 5010
	assert_contains "$(<recorder.log)" "records of tasks and mappings were lost"
	assert_equal "$(tally '.frames[0].dso | test("libm")' --comms latecomer)" "true=10"
}

@test "a clock loses samples only to a full ring, however late its timer comes" {
	trc record -e cpu-clock -c 10000 -m 8M -- shares 200
	assert_equal "$(stat_of lost)" 0

	start_recorder -e cpu-clock -m 16K -- sh -c 'touch ready
		until [ -e go ]; do sleep 0.02; done; shares 500; touch flooded'
	await test -e ready
	go_while_stopped flooded
	wait "$RECORDER"
	assert_between "$(stat_of lost)" 1000 4000
}

@test "a reader that stalls costs bounded memory and counted loss" {
	need_root
	mkfifo pipe
	start sh -c 'exec <pipe; until [ -e go ]; do sleep 0.02; done; exec cat >trc.data'
	reader=$!
	# Each of these samples takes over 1 KiB in the queue: 400 MB in all.
	start trc record -o pipe -e page-faults -c 1 --call-graph dwarf,1024 -- \
		sh -c 'faults 300; touch done; until [ -e go ]; do sleep 0.02; done'
	stalled=$!
	await test -e "done"
	peak=$(peak_kib "$stalled")
	touch go
	wait "$stalled" "$reader"
	assert_accounted
	assert_between "$(stat_of count)" 300000 400000
	[[ $(ldd "$TRC_BUILD/trc") == *san.so* ]] || assert_between "$peak" 0 200000
}

@test "a reader that goes away ends the recording quietly" {
	run -0 bash -c 'trc record -q -o - -e page-faults -c 1 -- faults 100000 | head -c 1 >/dev/null'
	assert_equal "$output" ""
}

@test "rings shrink to the limit on locked memory, but not below -m" {
	enter_user_dir shares
	ulimit -l 0
	as_user trc record -q -g -- shares 200
	assert_equal "$(stat_of lost)" 0
	assert_contains "$(trc export -f folded)" "main;outer;heavy"
	run -1 as_user trc record -m 64M -- true
	assert_contains "$output" "ulimit -l"
}

@test "files rotated by size stand alone and lose nothing between them" {
	trc record -q --switch-output 20K -e page-faults -c 1 --filter "$ALL_PAGES" -- faults 200
	files=(trc.data.*)
	[[ ! -e trc.data ]]
	assert_between ${#files[@]} 2 100
	total=0
	for file in "${files[@]}"; do
		assert_accounted -i "$file"
		total=$((total + $(stat_of samples -i "$file") + $(stat_of lost -i "$file")))
	done
	assert_between "$total" 200000 200100
	assert_contains "$(trc report -i "${files[1]}")" load_page
}

@test "--switch-max-files keeps the newest files" {
	start trc record --switch-output 50ms --switch-max-files 2 "${WATCH[@]}" -- hits family 1 2>log
	await awk '/wrote/ { count++ } END { exit count < 3 }' log
	kill -TERM $!
	wait $!
	assert_equal "$(echo trc.data*)" "$(grep -o 'trc\.data\.[0-9]*' log | tail -n 2 | xargs)"
}

@test "SIGUSR2 rotates now, with all that was sampled before it" {
	start_recorder "${WATCH[@]}" -- sh -c 'hits now 9; hits family 1'
	await test -e ready
	kill -USR2 "$RECORDER"
	await grep -q wrote recorder.log
	touch go
	wait "$RECORDER"
	assert_equal "$(tally .frames[0].sym -i trc.data.2*) $(tally .frames[0].sym)" "hit=9 hit=4"
}
