# What the scenarios of report and diff share.

# record_calls FILE [ARGUMENT...]: just the faults that the workload `calls` means to take.
record_calls() {
	local stacks=-g
	# An ordinary user's ring holds only a few dozen of the kernel's largest copies.
	((EUID == 0)) || stacks=--call-graph=dwarf,4096
	trc record -q -o "$1" -e page-faults -c 1 "$stacks" \
		--filter 'addr >= 0x200000000000, addr < 0x200001000000' -- "${CALLS:-calls}" "${@:2}"
}

# rows FIELDS [REPORT OPTION...]: a line for each row, made by a jq string such as '\(.sym)'.
rows() {
	trc report --json "${@:2}" | jq -r ".events[].rows[] | \"$1\""
}

# in_terminal COLUMNS COMMAND: what it prints on a terminal of that width.
in_terminal() {
	TERM=xterm script -qec "stty cols $1; $2" /dev/null </dev/null | tr -d '\r'
}
