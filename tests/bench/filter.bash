# shellcheck shell=bash
# What a filter costs for each sample: in the kernel, by its run-time statistics, and on a trace.

# median COMMAND...: of the number that it prints.
median() {
	for _ in $(seq "$RUNS"); do
		"$@" || return
	done | sort -n | sed -n "$((RUNS / 2 + 1))p"
}

# kernel_cost FILTER RECORDER...
kernel_cost() {
	median "${@:2}" -q -o cost.data -e page-faults -c 1 -d --sample-cpu --filter "$1" -- bpf_cost 300000
}

# All eight terms are tested: the first seven hold, and the last decides.
seven='ip > 4096, pid > 1, tid > 1, cpu < 8192, time > 1, addr > 4096, mem_op != load'
for last in 'dropped:mem_dtlb == l1_hit' 'kept:mem_dtlb != l1_hit'; do
	versus "eight terms in the kernel, sample ${last%:*}" \
		"$(kernel_cost "$seven, ${last#*:}" trc record)" \
		"$(kernel_cost "$seven, ${last#*:}" "$PERF" record --no-bpf-event)" ns 2
done
figure "one term, sample dropped: mostly the statistics' cost" "$(kernel_cost 'ip == 1' trc record)" ns
figure "a set of 10,000 pids in the kernel" \
	"$(kernel_cost "pid in {$(seq -s , 2 400 4000000)}" trc record)" ns

corpus fp
for test in 'period > 10000' 'tid & 1, time > 1s' 'comm ~ "n*"'; do
	figure "offline: $test" "$(median filter_rate "$WORK/fp.trc" "$test")" M/s '>=' 100
done
for test in 'ip > 0x7f0000000000' 'ip in sym("*parse*")' 'stack has sym("malloc")'; do
	figure "offline: $test" "$(median filter_rate "$WORK/fp.trc" "$test")" M/s
done
