# shellcheck shell=bash
# Inlined calls and source lines, on a C++ program with full debug information.

c++ -std=c++17 -O2 -g -o templates "$BENCH/templates.cc"
"$PERF" record -q -N --no-bpf-event -e cpu-clock:u -F 4000 --call-graph dwarf -o templates.data \
	./templates
trc import -q -i templates.data -o templates.trc

# both LABEL TARGET COMMAND [OPTION...]
both() {
	timed "$PERF" "$3" -f -i templates.data --inline "${@:4}"
	local perf_wall=$WALL
	timed trc "$3" -i templates.trc "${@:4}"
	versus "$1" "$WALL" "$perf_wall" ms "$2"
}

both "script with inlined calls" 20 script
both "report with inlined calls" 20 report --stdio
both "report --sort srcline" 20 report --stdio --sort srcline --no-children -g none
