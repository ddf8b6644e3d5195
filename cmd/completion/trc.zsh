
_trc() {
	local trc=${~words[1]} command=$words[2] option=$words[CURRENT-1] index
	local -a choices
	if ((CURRENT == 2)) || [[ $command == help ]]; then
		choices=(${(f)"$(_trc_commands $trc | tr '\t' :)"})
		_describe command choices
		return
	fi
	index=$(_trc_workload_index $trc "${(@)words[2,CURRENT]}")
	if [[ $index ]]; then
		shift $index words
		((CURRENT -= index))
		_normal
		return
	fi
	if [[ $PREFIX == --*=* ]]; then
		option=${PREFIX%%=*}
		compset -P 1 '*='
	fi
	case $(_trc_value_name $trc $command $option) in
	DIR) _directories ;;
	FILE | PATH) _files ;;
	PID*) _pids ;;
	?*)
		compset -P '*,'
		choices=(${(f)"$(_trc_values $trc $command $option)"})
		compadd -a choices
		;;
	*)
		if [[ $PREFIX == -* ]]; then
			choices=(${(f)"$(_trc_options $trc $command | cut -f 1,3 | tr '\t' :)"})
			_describe -o option choices
		else
			_files
		fi
		;;
	esac
}

_trc "$@"
