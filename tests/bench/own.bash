# shellcheck shell=bash
# Each tool records the workload itself and reads its own file. Figures are for each sample.

for target in flat:1.5 fp:3; do
	name=${target%:*}
	record_workload "$name" own.data "$PERF" record --no-bpf-event -z
	record_workload "$name" own.trc trc record
	perf_samples=$(samples_in own.data) trc_samples=$(samples_in own.trc)
	versus "$name: size, against perf record -z" "$(calc "$(stat -c %s own.trc) / $trc_samples")" \
		"$(calc "$(stat -c %s own.data) / $perf_samples")" bytes "${target#*:}"
	for command in report:10 script:5; do
		timed "$PERF" "${command%:*}" -f -i own.data --no-inline
		perf_ns=$(calc "$WALL * 1e6 / $perf_samples")
		timed trc "${command%:*}" -i own.trc --no-inline
		versus "$name: ${command%:*}" "$(calc "$WALL * 1e6 / $trc_samples")" "$perf_ns" ns \
			"${command#*:}"
	done
done
