# For the scenarios about names.

SOURCES=$ROOT/tests/workloads

# sample [OPTION...] -- COMMAND...
sample() {
	trc record -q -e cpu-clock:u -F 2000 "$@"
}

# share_of PATTERN [OPTION...]: the percentage of samples that are in a function matching it.
share_of() {
	trc script --json --no-inline "${@:2}" |
		jq -s --arg name "^($1)\$" \
			'100 * (map(select(.frames[0].sym // "" | test($name))) | length) / length'
}

# assert_mostly PATTERN [OPTION...]
assert_mostly() {
	assert_between "$(share_of "$@")" 50 100
}

# assert_never PATTERN [OPTION...]
assert_never() {
	assert_equal "$(share_of "$@")" 0
}

# build_shares OUTPUT NAME [FLAG...]: the shares workload, with 60% of its time in NAME.
build_shares() {
	cc -O2 -g -Dheavy="$2" -o "$1" "$SOURCES/shares.c" "${@:3}"
}

build_id() {
	readelf -n "$1" | awk '/Build ID/ { print $3 }'
}
