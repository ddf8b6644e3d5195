# shellcheck shell=bash
# What trc can be followed by, read from its own help. The scripts of bash and zsh both start with
# these functions. Each takes the program first, and prints lines of fields with tabs between them.

# _trc_commands TRC: name, summary.
_trc_commands() {
	"$1" --help | sed -nE 's/^  ([a-z]+) +/\1\t/p'
}

_trc_help() {
	ARGP_HELP_FMT=rmargin=999 "$1" "$2" --help 2>/dev/null
}

# _trc_options TRC COMMAND: option, the value that it needs or "-", summary.
_trc_options() {
	_trc_help "$@" | awk '/^  -[^ ]|^      --/ {
		sub(/^ +/, "")
		spec = $0
		sub(/  .*/, "", spec)
		summary = substr($0, length(spec) + 1)
		if (summary == "")
			getline summary
		sub(/^ +/, "", summary)
		value = "-"
		if (match(spec, /\[=.*|=.*| [A-Z].*/)) {
			if (substr(spec, RSTART, 1) != "[")
				value = substr(spec, RSTART + 1)
			spec = substr(spec, 1, RSTART - 1)
		}
		count = split(spec, names, ", ")
		for (i = 1; i <= count; i++)
			print names[i] "\t" value "\t" summary
	}'
}

# _trc_value_name TRC COMMAND OPTION: such as FILE; nothing if the option needs no value.
_trc_value_name() {
	_trc_options "$1" "$2" | awk -F '\t' -v option="$3" '$1 == option && $2 != "-" { print $2 }'
}

# _trc_values TRC COMMAND OPTION: the words that the option's value is made of.
_trc_values() {
	case $(_trc_value_name "$@") in
	EVENT*)
		"$1" list 2>/dev/null | awk '!/\[Form\]|TERM=/ { print $1 }'
		;;
	FORMAT)
		_trc_help "$1" "$2" | awk '/^  [a-z]/ { print $1 }'
		;;
	PID* | TID*)
		printf '%s\n' /proc/[0-9]* | cut -d / -f 3
		;;
	*)
		_trc_options "$1" "$2" | awk -F '\t' -v option="$3" \
			'$1 == option && match($3, /: [a-z_]+(, [a-z_]+)+/) {
				print substr($3, RSTART + 2, RLENGTH - 2)
			}' | tr -s ', ' '\n'
		;;
	esac
}

# _trc_workload_index TRC COMMAND WORD...: where the command to trace starts among the words, with
# TRC as 0. The last word is the one being typed. Nothing if that is still trc's own.
_trc_workload_index() {
	local trc=$1 command=$2 index=2 needy
	[[ $(_trc_help "$1" "$2" | head -n 1) == *CMD* ]] || return 0
	needy=$(_trc_options "$trc" "$command" | awk -F '\t' '$2 != "-" { printf " %s ", $1 }')
	shift 2
	while (($#)); do
		if [[ $1 == -- ]] && (($# > 1)); then
			echo $((index + 1))
			return
		elif [[ $1 != [-0-9]* ]]; then
			echo $index
			return
		elif [[ $needy == *" $1 "* ]] && (($# > 1)); then
			shift
			index=$((index + 1))
		fi
		shift
		index=$((index + 1))
	done
}
