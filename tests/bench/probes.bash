# shellcheck shell=bash
# A probe hit that the filter drops, beside bpftrace; and a flood of .NET events.

# hit_ns TRACER...: the workload's CPU time for a hit, in the best of several runs.
hit_ns() {
	for _ in $(seq $((3 * RUNS))); do
		"$@" 2>/dev/null | awk '$1 == "ns" { print $2 }'
	done | sort -n | head -n 1
}

if command -v bpftrace >/dev/null; then
	program=$(command -v probes)
	workload=("$program" 500000 timed)
	for probe in "usdt:$program:demo:tick" "uprobe:$program:step"; do
		ours=$(hit_ns trc record -e "$probe" --filter 'arg0 == 999999999' -- "${workload[@]}")
		theirs=$(hit_ns unshare -m sh -c 'mount -t tracefs none /sys/kernel/tracing; exec "$@"' sh \
			bpftrace -e "$probe /arg0 == 999999999/ { @ = count(); }" -c "${workload[*]}")
		versus "${probe%%:*}: a dropped hit, against bpftrace" "$ours" "$theirs" ns 1
	done
else
	skipped "a dropped probe hit" "needs bpftrace"
fi

# shellcheck source=/dev/null
source "$ROOT/tests/cli/dotnet.bash"
if [[ ! -x $DOTNET ]]; then
	skipped ".NET events" "needs the .NET SDK"
	return
fi
build_managed managed.dll
# Each handle is two events.
for rate in 100000 1000000; do
	trc record -q -e clr:gc+gchandle -- "$DOTNET" managed.dll "handles=$((rate * 5 / 2))@$((rate / 2))" >/dev/null
	read -r kept lost < <(trc report --stat --json | jq -r '[.events[]] | "\(map(.samples) | add) \(map(.lost) | add)"')
	seconds=$(trc script --event clr:DestroyGCHandle -F time | awk 'NR == 1 { first = $1 } END { print $1 - first }')
	figure ".NET, $rate events a second: recorded" "$(calc "$kept / $seconds / 1000")" k/s
	figure ".NET, $rate events a second: lost or missing" \
		"$(calc "$lost + ($kept + $lost < $rate * 5 ? $rate * 5 - $kept - $lost : 0)")" events '<=' 0
done
