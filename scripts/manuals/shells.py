"""Completion of commands, options and paths, for bash, zsh and fish."""

import re
from shlex import quote

from usage import Command, Option

BASH = """\
_assay() {
    local cur prev words cword split command word
    _init_completion -s || return
    local -A offers=(%s) paths=(%s)
    command=assay
    for word in "${words[@]:1:cword-1}"; do
        [[ ${offers["$command $word"]+known} ]] && command+=" $word"
    done
    local takes_path=${paths["$command $prev"]}
    if [[ ! $takes_path && ($cur == -* || ! ${paths[$command]}) ]]; then
        mapfile -t COMPREPLY < <(compgen -W "${offers[$command]}" -- "$cur")
    elif [[ $takes_path != no ]]; then
        _filedir
    fi
}
complete -F _assay assay
"""


def bash(assay: Command) -> str:
    offers, paths = {}, {}
    for command in assay.family():
        key = " ".join(command.words)
        offers[key] = " ".join([c.words[-1] for c in command.children] + [o.long for o in command.options])
        paths[key] = "yes" if command.takes_paths else ""
        for option in filter(lambda option: option.value, command.options):
            paths |= {f"{key} {name}": "yes" if option.takes_path else "no" for name in option.names}
    return BASH % tuple(
        "".join(f"\n        [{quote(key)}]={quote(value)}" for key, value in table.items())
        for table in (offers, paths)
    )


def zsh_text(text: str) -> str:
    return re.sub(r"[][:\\]", r"\\\g<0>", text)


def zsh_option(option: Option, name: str) -> str:
    if not option.value:
        return f"{name}[{zsh_text(option.help)}]"
    joiner, action = "=" if name == option.long else "+", "_files" if option.takes_path else " "
    return f"*{name}{joiner}[{zsh_text(option.help)}]:{zsh_text(option.value)}:{action}"


def zsh_function(command: Command) -> str:
    specs = [zsh_option(option, name) for option in command.options for name in option.names]
    if command.children:
        choices = " ".join(f"{child.words[-1]}\\:{quote(child.summary)}" for child in command.children)
        specs.append(f"1:command:(({choices}))")
    if len(command.words) == 1:
        specs.append("*::argument: _call_function - _assay-$words[1]")
    else:
        specs.append("*:file:_files" if command.takes_paths else "*: :_guard '^-*' argument")
    arguments = "".join(f" \\\n        {quote(spec)}" for spec in specs)
    return f"_{command.name}() {{\n    _arguments{arguments}\n}}\n"


def zsh(assay: Command) -> str:
    return "\n".join(["#compdef assay", *map(zsh_function, [assay, *assay.children]), '_assay "$@"\n'])


def fish(assay: Command) -> str:
    lines = ["complete -c assay -f"]
    for command in assay.family():
        tests = [f"__fish_seen_subcommand_from {word}" for word in command.words[1:]]
        if command.children:
            tests.append(f"not __fish_seen_subcommand_from {' '.join(c.words[-1] for c in command.children)}")
        start = f"complete -c assay -n {quote('; and '.join(tests))}"
        lines += [f"{start} -a {child.words[-1]} -d {quote(child.summary)}" for child in command.children]
        lines += [f"{start} -F"] if command.takes_paths else []
        for option in command.options:
            short = option.short and f" -s {option.short[1]}"
            value = " -rF" if option.takes_path else option.value and " -x"
            lines.append(f"{start}{short} -l {option.long[2:]}{value} -d {quote(option.help)}")
    return "\n".join(lines) + "\n"
