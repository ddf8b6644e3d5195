# shellcheck shell=bash
# Recording clang with whole stacks.

compile=(clang++ -O2 -c "$SOURCES/heavy.cc" -o /dev/null)

timed "$PERF" record --no-bpf-event -q -z -e cpu-clock -F 4000 --call-graph dwarf -o stacks.data \
	-- "${compile[@]}"
perf_cpu=$OWN_CPU
rm -f stacks.data*
timed trc record -q -e cpu-clock -F 4000 -g -o stacks.trc -- "${compile[@]}"
versus "clang with -g: recorder CPU" "$OWN_CPU" "$perf_cpu" ms 2
figure "clang with -g: whole stacks" "$(trc export -f folded --no-inline -i stacks.trc |
	awk '{ all += $NF } !/;\[truncated\]/ { whole += $NF } END { print 100 * whole / all }')" % '>=' 99.5
figure "clang with -g: lost samples" \
	"$(trc report -i stacks.trc --stat --json | jq '[.events[].lost] | add')" '' '<=' 0

# The peak that a parent is told includes the children's, so the command asks for the recorder's.
# shellcheck disable=SC2016 # the inner shell expands these
figure "clang with -g: recorder's peak memory" "$(trc record -q -e cpu-clock -F 4000 -g -o stacks.trc -- \
	sh -c '"$@"; cat /proc/$PPID/status' sh "${compile[@]}" | awk '/^VmHWM/ { print $2 / 1000 }')" MB '<=' 200
