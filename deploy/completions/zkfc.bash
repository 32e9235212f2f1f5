# shellcheck shell=bash
_zkfc() {
	local word=${COMP_WORDS[COMP_CWORD]} how
	case " ${COMP_WORDS[*]:1:COMP_CWORD-1} " in
	*" --config ") how=(-d) ;;
	*" -conf ") how=(-f) ;;
	*" -D ") return ;;
	*" -formatZK "*) how=(-W "-force -nonInteractive") ;;
	*" check "*) how=(-W --json) ;;
	*) how=(-W "check seal -formatZK --config -conf -D --version --help") ;;
	esac
	mapfile -t COMPREPLY < <(compgen "${how[@]}" -- "$word")
}
complete -o filenames -F _zkfc zkfc
