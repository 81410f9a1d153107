# shellcheck shell=bash
# bash completion for locktrial
_locktrial() {
	local line=${COMP_LINE:0:COMP_POINT} words kind word
	read -ra words <<<"$line"
	[[ $line == *' ' ]] && words+=('')
	# Bash replaces only what follows the last : or =, which it passes as $2.
	local kept=$((${#words[-1]} - ${#2}))
	COMPREPLY=()
	{
		read -r kind
		[[ $kind == files ]] && compopt -o default
		while IFS=$'\t' read -r word _; do COMPREPLY+=("${word:kept}"); done
	} < <("${1/#\~/$HOME}" __complete -- "${words[@]:1}" 2>/dev/null)
	return 0
}
complete -F _locktrial locktrial
