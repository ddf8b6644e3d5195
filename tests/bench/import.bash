# shellcheck shell=bash
# Converting a perf.data, beside samply.

if ! command -v samply >/dev/null; then
	skipped import "needs samply"
	return
fi
for target in flat:5 fp:5 dwarf:2; do
	name=${target%:*}
	corpus "$name"
	timed samply import -s -o profile.json.gz "$CORPUS/$name.data"
	samply_wall=$WALL
	timed trc import -i "$CORPUS/$name.data" -o imported.trc
	versus "$name: import, against samply" "$WALL" "$samply_wall" ms "${target#*:}"
done
