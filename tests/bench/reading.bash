# shellcheck shell=bash disable=SC2153
# The headline table: both tools read the same samples.

# name, then the targets for report, script, size, memory, and report from the perf.data
while read -r name report script size memory direct; do
	corpus "$name"
	data=$CORPUS/$name.data trace=$WORK/$name.trc

	timed "$PERF" report -f -i "$data" --stdio --no-inline
	perf_wall=$WALL perf_memory=$MEMORY
	timed trc report -i "$trace" --stdio --no-inline
	versus "$name: report" "$WALL" "$perf_wall" ms "$report"
	versus "$name: report, peak memory" "$MEMORY" "$perf_memory" MB "$memory"
	timed trc report -i "$data" --stdio --no-inline
	versus "$name: report from the perf.data" "$WALL" "$perf_wall" ms "$direct"

	timed "$PERF" script -f -i "$data" --no-inline
	perf_wall=$WALL
	timed trc script -i "$trace" --no-inline
	versus "$name: script" "$WALL" "$perf_wall" ms "$script"

	samples=$(samples_in "$trace")
	versus "$name: size of a sample, against zstd -1" "$(calc "$(stat -c %s "$trace") / $samples")" \
		"$(calc "$(zstd -q -1 -c "$data" | wc -c) / $samples")" bytes "$size"
	timed trc report -i "$trace" --stat
	figure "$name: report --stat" "$WALL" ms '<=' 20
done <<'END'
flat  20 10 1.7 4  5
fp    50 10 3   4  10
dwarf 50 20 50  10 10
END
