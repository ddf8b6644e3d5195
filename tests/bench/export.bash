# shellcheck shell=bash
# Folded stacks against perf's text through a collapser, every other format, and the page's start.

export NODE_PATH=$PEERS/npm/node_modules
collapser=$(command -v inferno-collapse-perf stackcollapse-perf.pl \
	"$NODE_PATH/.bin/stackcollapse-perf" | head -n 1) || true

for name in fp dwarf; do
	corpus "$name"
	trace=$WORK/$name.trc

	# shellcheck disable=SC2016 # the inner shell expands these
	timed sh -c '"$0" script -f -i "$1" --no-inline | "$2"' "$PERF" "$CORPUS/$name.data" \
		"${collapser:-cat}"
	peer_wall=$WALL
	timed trc export -i "$trace" --no-inline -f folded
	versus "$name: folded, against $(basename "${collapser:-no collapser}")" "$WALL" "$peer_wall" ms 50

	for format in html pprof firefox speedscope perfview perf; do
		timed trc export -i "$trace" --no-inline -f "$format"
		figure "$name: export -f $format" "$WALL" ms
	done
done

if ! command -v chromium >/dev/null || [[ ! -d $NODE_PATH/playwright-core ]]; then
	skipped "opening the page" "needs .ci/install-peers"
	return
fi
for name in flat fp dwarf; do
	corpus "$name"
	trc export -i "$WORK/$name.trc" -o page.html
	figure "$name: opening the page, $(samples_in "$WORK/$name.trc") samples" \
		"$(node "$ROOT/tests/consumers/page.js" opening page.html)" ms '<=' 2000
done
