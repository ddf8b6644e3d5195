# shellcheck shell=bash

# Offers the lines of stdin for what follows the last comma of the current word.
_trc_offer() {
	local before=${cur%"${cur##*,}"} word
	while read -r word _; do
		[[ $before$word != "$cur"* ]] || COMPREPLY+=("$before$word")
	done
	__ltrim_colon_completions "$cur"
}

_trc_complete_workload() {
	local COMP_WORDS=("${words[@]}") COMP_CWORD=$cword
	_command_offset "$1"
}

_trc() {
	local cur prev words cword split trc index value
	_init_completion -s -n : || return
	trc=${words[0]/#\~/$HOME}
	if ((cword == 1)) || [[ ${words[1]} == help ]]; then
		_trc_offer < <(_trc_commands "$trc")
		return
	fi
	index=$(_trc_workload_index "$trc" "${words[@]:1:cword}")
	value=$(_trc_value_name "$trc" "${words[1]}" "$prev")
	if [[ $index ]]; then
		_trc_complete_workload "$index"
	elif [[ $value == DIR ]]; then
		_filedir -d
	elif [[ $value && $value != FILE && $value != PATH || ! $value && $split == true ]]; then
		_trc_offer < <(_trc_values "$trc" "${words[1]}" "$prev")
	elif [[ ! $value && $cur == -* ]]; then
		_trc_offer < <(_trc_options "$trc" "${words[1]}")
	else
		_filedir
	fi
}

complete -F _trc trc
