# shellcheck shell=bash disable=SC2153
# Reading ten times the corpus: each trace merged with nine copies of itself.

for name in flat fp dwarf; do
	corpus "$name"
	inputs=()
	for _ in {1..10}; do
		inputs+=(-i "$WORK/$name.trc")
	done
	trc import -q "${inputs[@]}" -o tenfold.trc
	for command in report script; do
		timed trc "$command" --no-inline -i "$WORK/$name.trc"
		wall=$WALL memory=$MEMORY
		RUNS=1 timed trc "$command" --no-inline -i tenfold.trc
		figure "$name, tenfold: time of $command" "$(calc "$WALL / $wall")" times '<=' 11
		figure "$name, tenfold: memory of $command" "$(calc "$MEMORY / $memory")" times
	done
	timed trc report --no-inline -i tenfold.trc
	wall=$WALL
	timed trc report --no-inline -i tenfold.trc --time 1%/50
	figure "$name, tenfold: --time on 1%, of the whole" "$(calc "100 * $WALL / $wall")" % '<=' 10
done
