# shellcheck shell=bash
# Inlined calls and source lines, on a C++ program with full debug information.

c++ -std=c++17 -O2 -g -o templates "$BENCH/templates.cc"

# both LABEL COMMAND [OPTION...]
both() {
	timed "$PERF" "$2" -f -i templates.data --inline "${@:3}"
	local perf_wall=$WALL
	timed trc "$2" -i templates.trc "${@:3}"
	versus "$(samples_in templates.trc) samples: $1" "$WALL" "$perf_wall" ms 20
}

for runs in 1 10; do
	# shellcheck disable=SC2016 # the inner shell expands it
	"$PERF" record -q -N --no-bpf-event -e cpu-clock:u -F 4000 --call-graph dwarf -o templates.data \
		sh -c 'for _ in $(seq "$0"); do ./templates; done' "$runs"
	trc import -q -i templates.data -o templates.trc
	both "script with inlined calls" script
	both "report with inlined calls" report --stdio
	both "report --sort srcline" report --stdio --sort srcline --no-children -g none
done
