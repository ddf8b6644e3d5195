# shellcheck shell=bash
# Loaded by every scenario. Each test runs in an empty directory, with trc and the workloads on PATH.

bats_require_minimum_version 1.5.0

ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
TRC_BUILD=${TRC_BUILD:-$ROOT/build}
WORKLOADS=$TRC_BUILD/tests/workloads
SHARED=${TRC_SHARED:-$ROOT/../shared}
PERF=${TRC_PERF:-${XDG_CACHE_HOME:-$HOME/.cache}/trc-peers/perf}
PATH=$TRC_BUILD:$WORKLOADS:$PATH
export ROOT TRC_BUILD WORKLOADS SHARED PERF PATH
unset DEBUGINFOD_URLS

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	STARTED=()
}

teardown() {
	local pid
	for pid in "${STARTED[@]}"; do
		kill -KILL "$pid" 2>/dev/null || true
		wait "$pid" 2>/dev/null || true
	done
	if [[ -n ${USER_DIR:-} ]]; then
		rm -rf "$USER_DIR"
	fi
}

# start COMMAND...: runs it in the background until the test ends. $! is its pid.
start() {
	"$@" 3>&- &
	STARTED+=("$!")
}

# await COMMAND...: retries until it succeeds, for 20 seconds at most.
await() {
	local deadline=$((SECONDS + 20))
	until "$@"; do
		((SECONDS < deadline)) || fail "still fails: $*" || return
		sleep 0.02
	done
}

fail() {
	echo "$*" >&2
	return 1
}

need_root() {
	((EUID == 0)) || skip "needs root"
}

# For what must not be done on a machine that others use: see tests/guest.
need_guest() {
	[[ -n ${TRC_GUEST:-} ]] || skip "runs only in a guest, under ./bootstrap test-kernels"
}

# need PROGRAM...
need() {
	local program
	for program; do
		command -v "$program" >/dev/null || skip "needs $program"
	done
}

need_perf() {
	[[ -x $PERF && $("$PERF" --version) == *" 6.12"* ]] || skip "needs perf 6.12 in TRC_PERF"
}

need_shared() {
	[[ -e $SHARED/$1 ]] || skip "needs the reference material $1 in TRC_SHARED"
}

# Moves to a directory that as_user can write, with copies of trc and the named workloads on PATH.
enter_user_dir() {
	need_root
	(($(</proc/sys/kernel/perf_event_paranoid) <= 2)) || skip "needs perf_event_paranoid <= 2"
	USER_DIR=$(mktemp -d)
	chmod 777 "$USER_DIR"
	cp "$TRC_BUILD/trc" "${@/#/$WORKLOADS/}" "$USER_DIR"
	PATH=$USER_DIR:$PATH
	cd "$USER_DIR" || return
}

as_user() {
	setpriv --reuid 65534 --regid 65534 --clear-groups "$@"
}

# stat_of KEY [REPORT OPTION...]: samples, filtered, lost or count, summed over the events.
stat_of() {
	trc report --stat --json "${@:2}" | jq "[.events[].$1] | add"
}

assert_equal() {
	[[ $1 == "$2" ]] || fail "expected '$2', got '$1'"
}

# assert_between VALUE LOW HIGH
assert_between() {
	awk -v value="$1" -v low="$2" -v high="$3" \
		'BEGIN { exit !(value != "" && value + 0 >= low && value + 0 <= high) }' ||
		fail "expected $2 to $3, got '$1'"
}

assert_contains() {
	[[ $1 == *"$2"* ]] || fail "expected '$2' in: $1"
}

refute_contains() {
	[[ $1 != *"$2"* ]] || fail "did not expect '$2' in: $1"
}
