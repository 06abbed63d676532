# Runs the command $2, with the files of its state in the folder $1.
coppice_state=$1 coppice_command=$2
shift 2
coppice_save() {
	[ -s "$coppice_state/$1" ] ||
		{ command printf '%s\0' "${PWD-}" && /usr/bin/env -0 && command printf '\0'; } >|"$coppice_state/$1" || :
} 2>/dev/null
coppice_save before
. "$coppice_state/restore"
trap '{ coppice_save after; } 2>/dev/null' EXIT
eval "$coppice_command"
# The command may have replaced the trap.
{ set +x -- $?; coppice_save after; } 2>/dev/null
exit "$1"
