# shellcheck shell=bash
# Completion for holdfast and holdfast-server. It knows only what their --help says.

# _holdfast_operand HELP OPTION: what the help calls the option's value, if it has one.
_holdfast_operand() {
    awk -v option="$2" '/^  -/ && $1 == option {
        if (index($0, option " " $2) && $2 ~ /[A-Z|]/) print $2
        exit
    }' <<<"$1"
}

_holdfast_commands() {
    sed -n '/^Commands:/,/^$/s/^  \([^ ]\+\).*/\1/p' <<<"$1"
}

_holdfast() {
    # shellcheck disable=SC2034 # _init_completion sets them all.
    local cur prev words cword split
    _init_completion -s -n : || return

    local program=${words[0]/#\~\//$HOME/} command=() help i operand
    help=$("$program" --help 2>/dev/null) || return
    for ((i = 1; i < cword; i++)); do
        if [[ ${words[i]} == -* ]]; then
            [[ ! $(_holdfast_operand "$help" "${words[i]}") ]] || ((++i))
        elif [[ ${words[i]} != help ]] && _holdfast_commands "$help" | grep -qxF -- "${words[i]}"; then
            command+=("${words[i]}")
            help=$("$program" "${command[@]}" --help 2>/dev/null) || return
        fi
    done

    local choices=
    operand=$(_holdfast_operand "$help" "$prev")
    if [[ ! $operand ]]; then
        choices=$(_holdfast_commands "$help")
        if [[ $cur == -* || ! $choices${command[*]} ]]; then
            choices=$(sed -n 's/^  \(--[^ ]\+\).*/\1/p' <<<"$help")
        elif [[ ! $choices ]]; then
            operand=$(sed -n "1s/.* ${command[*]} \[\?\([^] ]\+\).*/\1/p" <<<"$help")
        fi
    fi
    case $operand in
    *FILE*) _filedir ;;
    DIR) _filedir -d ;;
    *\|*) choices=$(tr '|' '\n' <<<"$operand" | grep -v '[[:upper:]]') ;;
    esac
    [[ ! $choices ]] || mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$cur")
}

complete -F _holdfast holdfast holdfast-server
