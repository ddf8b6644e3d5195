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
done
