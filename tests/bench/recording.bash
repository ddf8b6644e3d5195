# shellcheck shell=bash
# What recording costs: to start, to the traced program, and in the recorder.

perf_record=("$PERF" record --no-bpf-event -z)

# both OPTION...: times each recorder. perf's wall time is left in perf_wall.
both() {
	timed "${perf_record[@]}" -q -o cost.data "$@"
	perf_wall=$WALL
	timed trc record -q -o cost.trc "$@"
}

both -- true
versus "record -- true" "$WALL" "$perf_wall" ms 2
both -e cpu-clock --filter 'period > 1000' -- true
versus "record -- true, with a filter" "$WALL" "$perf_wall" ms 2
figure "record -- true, with a filter" "$WALL" ms '<=' 80

timed faults 2000
alone=$WALL
both -e page-faults -c 1 -d -- faults 2000
versus "time added to faults 2000, all kept" "$(calc "$WALL - $alone")" "$(calc "$perf_wall - $alone")" ms 2
figure "samples lost there" "$(trc report -i cost.trc --stat --json | jq '.events[0].lost')" '' '<=' 0
both -e page-faults -c 1 -d --filter 'addr == 0x200000000000' -- faults 2000
versus "time added to faults 2000, nearly all filtered" "$(calc "$WALL - $alone")" \
	"$(calc "$perf_wall - $alone")" ms 2

for name in flat fp dwarf; do
	RUNS=1 record_workload "$name" cost.data timed "${perf_record[@]}"
	perf_ns=$(calc "$OWN_CPU * 1e6 / $(samples_in cost.data)")
	RUNS=1 record_workload "$name" cost.trc timed trc record
	versus "$name: recorder CPU for each sample" "$(calc "$OWN_CPU * 1e6 / $(samples_in cost.trc)")" \
		"$perf_ns" ns 2
done
rm -f cost.data*

for threads in 1 8; do
	read -r draining decoding < <(many_rings "$threads")
	figure "128 rings, $threads drain threads: draining, per core" "$draining" M/s
	figure "128 rings, $threads drain threads: decoding and writing" "$decoding" M/s
done
