# shellcheck shell=bash
# Each view against the plain report, and a small --time against the whole.

# shellcheck disable=SC2016  # $1 is the pattern's capture
views=(
	'--by-name' '--tree' '--callers malloc' '--callees malloc' '--no-children' '--json'
	'--group-pats {%}!=>$1' '--fold-pats alloc' '--fold-pct 1' '--inc-pats alloc' '--exc-pats alloc'
)

for name in flat fp dwarf; do
	corpus "$name"
	trace=$WORK/$name.trc

	timed trc report -i "$trace" --stdio --no-inline
	plain=$WALL slowest=0
	for view in "${views[@]}"; do
		read -ra words <<<"$view"
		timed trc report -i "$trace" --stdio --no-inline "${words[@]}"
		if awk -v a="$WALL" -v b="$slowest" 'BEGIN { exit !(a > b) }'; then
			slowest=$WALL slowest_view=${words[0]}
		fi
	done
	figure "$name: slowest view ($slowest_view), of report" "$(calc "$slowest / $plain")" times '<=' 2
	timed trc diff --no-inline "$trace" "$trace"
	figure "$name: diff, of a report of each file" "$(calc "$WALL / $plain / 2")" times '<=' 2
	timed trc report -i "$trace" --stdio --no-inline --time 1%/50
	figure "$name: --time on 1%, of the whole" "$(calc "100 * $WALL / $plain")" % '<=' 10
done
