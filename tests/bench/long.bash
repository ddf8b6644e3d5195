# shellcheck shell=bash
# The recorder's peak memory after each quarter of a long run, and reading a small part of one.

# quarters LABEL COMMAND OPTION...: records four runs of the command in a row.
quarters() {
	local quarter=0 megabytes
	# shellcheck disable=SC2016 # the inner shell expands these
	trc record -q -o long.trc "${@:3}" -- \
		sh -c 'for _ in 1 2 3 4; do eval "$0"; grep VmHWM /proc/$PPID/status; done' "$2" |
		while read -r _ megabytes _; do
			figure "$1, after quarter $((quarter += 1))" "$(calc "$megabytes / 1000")" MB
		done
}

quarters "100 million samples" 'faults 25000' -e page-faults -c 1 -d
timed trc report -i long.trc
whole=$WALL
timed trc report -i long.trc --time 1%/50
figure "100 million samples: --time on 1%, of the whole" "$(calc "100 * $WALL / $whole")" % '<=' 10
quarters "100,000 processes" 'seq 25000 | xargs -n 1 -P 2 true' -e page-faults -c 10
