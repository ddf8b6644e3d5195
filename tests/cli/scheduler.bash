# For the scenarios of trc's own BPF programs. Load it after common.

# assert_near VALUE EXPECTED PERCENT
assert_near() {
	assert_between "$1" "$(($2 * (100 - $3) / 100))" "$(($2 * (100 + $3) / 100))"
}

# in_pid_namespace COMMAND...: runs it as pid 1 of a new one.
in_pid_namespace() {
	unshare --pid --fork --mount-proc "$@"
}

# in_new_cgroup COMMAND...: makes an empty cgroup, whose path is in $CGROUP, for the command's time.
in_new_cgroup() {
	local root status=0
	root=$(findmnt -nt cgroup2 -o TARGET | head -n 1)
	export CGROUP=$root/trc-test-$BASHPID
	[[ -n $root ]] || skip "needs a cgroup2 mount"
	mkdir "$CGROUP" "$CGROUP/below" || skip "needs a writable cgroup2 mount"
	"$@" || status=$?
	await rmdir "$CGROUP/below" "$CGROUP"
	return "$status"
}

# The command that runs its arguments in $CGROUP/below.
# shellcheck disable=SC2016,SC2034
BELOW_CGROUP=(sh -c 'echo $$ > "$CGROUP/below/cgroup.procs" && exec "$@"' sh)

is_asleep() {
	[[ $(<"/proc/$1/comm") == "$2" && $(<"/proc/$1/stat") == *") S "* ]]
}
