# For the scenarios that open trc's output in other programs. .ci/install-peers has those.

PEERS=${XDG_CACHE_HOME:-$HOME/.cache}/trc-peers
CONSUMERS=$ROOT/tests/consumers
NODE_PATH=$PEERS/npm/node_modules
PATH=$PEERS/node/bin:$NODE_PATH/.bin:$PATH
export CONSUMERS NODE_PATH

AWKWARD_NAMES=('Worker 3' 'pool 1/2' '#x' '' $'two\nlines' '</script><b>' 'a;b 1 [' $'\xff\xfe"\\' 7)

# need_npm PACKAGE...
need_npm() {
	local package
	need node
	for package; do
		[[ -d $NODE_PATH/$package ]] || skip "needs $package from .ci/install-peers"
	done
}

need_browser() {
	need chromium
	need_npm playwright-core "$@"
}

need_firefox_profiler() {
	need_npm @firefox-devtools/profiler-cli
	(($(node -p 'parseInt(process.versions.node)') >= 24)) || skip "needs Node.js 24"
}

# record_once NAME RECORD-ARGUMENT...: sets TRACE to a recording that the file's tests share.
record_once() {
	need_root
	TRACE=$BATS_FILE_TMPDIR/$1.trc
	[[ -s $TRACE ]] || trc record -q -o "$TRACE" "${@:2}" >/dev/null
}

record_shares() {
	record_once shares -e cpu-clock -c 1000000 -g -- shares 300
}

record_wall() {
	record_once wall --wall -- stalls
}

# The program runs from a file that is gone, whose path the kernel ends with " (deleted)".
# shellcheck disable=SC2094
record_awkward() {
	cp "$WORKLOADS/names" gone
	{
		rm gone
		record_once awkward -e cpu-clock -c 1000000 -g -- /proc/self/fd/7 20 "${AWKWARD_NAMES[@]}"
	} 7<gone
}

# weight_of [JQ-CONDITION]: the sum of the periods of the samples in TRACE that meet it.
weight_of() {
	trc script --json -i "$TRACE" | jq -n "[inputs | select(${1:-true}) | .period] | add // 0"
}

# weight_under FUNCTION
weight_under() {
	weight_of "any(.frames[]; .sym == \"$1\")"
}

# sum_lines [PATTERN] <LINES: the sum of the last word of the lines that match.
sum_lines() {
	PATTERN=${1:-} awk '$0 ~ ENVIRON["PATTERN"] { sum += $NF } END { printf "%.0f\n", sum }'
}

# firefox_functions FILE: opens it in the Firefox Profiler, and prints "THREAD<tab>FUNCTION<tab>TOTAL".
firefox_functions() {
	local -x PROFILER_CLI_SESSION_DIR PROFILER_CLI_NO_SYMBOLICATE=1
	local handle name failed=0
	# The path of a socket has to be short.
	PROFILER_CLI_SESSION_DIR=$(mktemp -d)
	# It waits only half a second for its daemon, which then starts all the same.
	profiler-cli load --session trc "$1" >&2 3>&- || true
	await profiler-cli thread list --session trc --json >threads.json || failed=1
	while IFS=$'\t' read -r handle name; do
		profiler-cli thread functions --session trc --thread "$handle" --limit 0 --include-idle --json |
			jq -r --arg thread "$name" '.functions[] | [$thread, .name, .totalSamples] | @tsv'
	done < <(jq -r '.threads[]? | [.threadHandle, .name] | @tsv' threads.json)
	profiler-cli stop trc >&2
	rm -r "$PROFILER_CLI_SESSION_DIR"
	return "$failed"
}
