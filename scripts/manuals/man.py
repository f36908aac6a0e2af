"""A command's man page."""

import re

from usage import Command


def roff(text: str) -> str:
    text = text.replace("\\", r"\e").replace("-", r"\-").replace("'", r"\(aq")
    return r"\&" + re.sub(r"`([^`]*)`", r"\\fB\1\\fR", text)


def paragraph(lines: list[str]) -> list[str]:
    """One with indented lines is a table, and keeps its columns."""
    text = [roff(line) for line in lines]
    return [".PP", ".nf", *text, ".fi"] if any(line.startswith(" ") for line in lines) else [".PP", *text]


def entries(rows: list[tuple[str, str]]) -> list[str]:
    return [line for term, meaning in rows for line in (".TP", roff(term), roff(meaning))]


def page(command: Command, everything: list[Command], version: str) -> str:
    options = [
        (f"`{', '.join(option.names)}`{option.value and '='}{option.value}", option.help)
        for option in command.options
    ]
    others = ", ".join(f"`{other.name}`(1)" for other in everything if other is not command)
    sections = {
        "NAME": [rf"{command.name} \- {roff(command.summary)}"],
        "SYNOPSIS": [".nf", *map(roff, command.synopsis), ".fi"],
        "DESCRIPTION": [line for lines in command.paragraphs for line in paragraph(lines)],
        "COMMANDS": entries([(f"`{child.words[-1]}`", child.summary) for child in command.children]),
        "OPTIONS": entries(options),
        "SEE ALSO": [
            roff(others),
            ".PP",
            "The manual is in share/doc/assay under the installation's prefix.",
        ],
    }
    lines = [f'.TH {command.name.upper()} 1 "" "Assay {version}"', ".nh", ".ad l"]
    for title, body in sections.items():
        lines += [f".SH {title}", *body] if body else []
    return "\n".join(lines) + "\n"
