# shellcheck shell=bash
# What tracing the scheduler adds to each switch of a pipe ping-pong, and the size of its traces.

rounds=100000
bcc_runqlat=$(PATH=$PATH:/usr/sbin:$PEERS/libbpf-tools/usr/sbin command -v runqlat) || true

# perf_sched OPTION... -- COMMAND...: the events of `perf sched record`. They are taken for the
# command alone, which can only flatter perf, and with tracefs mounted for perf alone.
perf_sched() {
	unshare --mount sh -c 'mount -t tracefs none /sys/kernel/tracing 2>/dev/null; exec "$@"' sh \
		"$PERF" record -q --no-bpf-event -o sched.data -R -m 1024 -c 1 \
		-e sched:sched_switch,sched:sched_stat_runtime,sched:sched_waking \
		-e sched:sched_wakeup_new,sched:sched_migrate_task,sched:sched_process_fork "$@"
}

# beside target|other TRACER... -- COMMAND...: the tracer gets -p for the command, or for a sleeper.
beside() {
	local which=$1 tracer=() pid sleeper watcher
	while shift && [[ $1 != -- ]]; do
		tracer+=("$1")
	done
	sleep 600 &
	sleeper=$!
	(sleep 1 && exec "${@:2}") &
	pid=$!
	"${tracer[@]}" -p "$([[ $which == target ]] && echo "$pid" || echo "$sleeper")" >/dev/null &
	watcher=$!
	wait "$pid"
	kill "$watcher" "$sleeper"
	wait "$watcher" "$sleeper" || true
}

# switch_ns PREFIX...: one thread's CPU time for each of its switches. It is the least of the runs,
# because other work can only add to it.
switch_ns() {
	for _ in $(seq $((2 * RUNS + 1))); do
		"$@" -- pingpong "$rounds" | awk -v rounds="$rounds" 'NR == 1 { print $3 / rounds }'
	done | sort -n | sed -n 1p
}

added_ns() {
	calc "$(switch_ns "$@") - $plain"
}

plain=$(switch_ns env)
figure "a switch, untraced" "$plain" ns
own=$(added_ns trc runqlat)
own=$(calc "($own > 1 ? $own : 1)")
versus "runqlat: added to a switch, against perf sched" "$own" "$(added_ns perf_sched)" ns 2
if [[ -n $bcc_runqlat ]]; then
	versus "runqlat: added to a switch, against bcc" "$own" \
		"$(added_ns beside target "$bcc_runqlat")" ns 2
	figure "bcc: added outside the target" "$(added_ns beside other "$bcc_runqlat")" ns
else
	skipped "runqlat against bcc" "needs Debian's libbpf-tools"
fi
figure "runqlat --per-thread: added to a switch" "$(added_ns trc runqlat --per-thread)" ns
figure "runqlat: added outside the target" "$(added_ns beside other trc runqlat -q)" ns

figure "off-cpu and runq with -g: added to a switch" "$(added_ns trc record -q -g -e off-cpu,runq)" ns
figure "--wall: added outside the target" "$(added_ns beside other trc record -q --wall)" ns
versus "--wall: added to a switch, against perf sched -g" "$(added_ns trc record -q --wall)" \
	"$(added_ns perf_sched -g)" ns
versus "--wall: size, against perf sched -g" "$(calc "$(stat -c %s trc.data) / 1000")" \
	"$(calc "$(stat -c %s sched.data) / 1000")" kB 50
figure "--wall: samples lost" "$(trc report --stat --json | jq '[.events[].lost] | add')" '' '<=' 0
