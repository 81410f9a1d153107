#compdef locktrial
_locktrial() {
	local line
	local -a answer offers
	answer=("${(@f)$(${~words[1]} __complete -- "${(@Q)words[2,CURRENT]}" 2>/dev/null)}")
	if [[ $answer[1] == files ]]; then
		compset -P '--[^=]#='
		_files
		return
	fi
	for line in "${(@)answer[2,-1]}"; do
		offers+=("${${line%%$'\t'*}//:/\\:}:${line#*$'\t'}")
	done
	_describe locktrial offers
}
if [[ $funcstack[1] == _locktrial ]]; then
	_locktrial "$@"
else
	compdef _locktrial locktrial
fi
