"""A command as its --help describes it, in GLib's layout."""

import re
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

OPTION = re.compile(r" +(?:(-\w), )?(--[\w-]+)(?:=(\S+))? +(.*)")


@dataclass
class Option:
    short: str
    long: str
    value: str
    help: str

    @property
    def names(self) -> list[str]:
        return [name for name in (self.short, self.long) if name]

    @property
    def takes_path(self) -> bool:
        return self.value in ("FILE", "FOLDER", "LIB")


@dataclass
class Command:
    words: list[str]
    summary: str
    synopsis: list[str] = field(default_factory=list)
    paragraphs: list[list[str]] = field(default_factory=list)
    options: list[Option] = field(default_factory=list)
    children: list["Command"] = field(default_factory=list)

    @property
    def name(self) -> str:
        return "-".join(self.words)

    @property
    def takes_paths(self) -> bool:
        return bool(re.search(r"FILE|FOLDER|COPY", " ".join(self.synopsis)))

    def family(self) -> Iterator["Command"]:
        yield self
        for child in self.children:
            yield from child.family()


def read_option(line: str) -> Option:
    match = OPTION.fullmatch(line)
    if not match:
        raise ValueError(f"--help has an option that cannot be read: {line}")
    return Option(*match.groups(""))


def read_command(build: Path, words: list[str], summary: str = "") -> Command:
    text = subprocess.check_output([build / words[0], *words[1:], "--help"], encoding="utf-8")
    command, children = Command(words, summary), []
    for paragraph in text.replace("…", "...").strip().split("\n\n"):
        heading, *rows = lines = paragraph.splitlines()
        if heading.startswith("Usage:"):
            for usage in paragraph.removeprefix("Usage:").strip().splitlines():
                synopsis, _, purpose = usage.strip().partition(" - ")
                command.synopsis.append(synopsis)
                command.summary = command.summary or purpose
        elif heading.endswith("Options:"):
            command.options += map(read_option, rows)
        elif heading == "Commands:":
            children = [row.split(maxsplit=1) for row in rows]
        else:
            command.paragraphs.append(lines)
    for name, purpose in children:
        # A command's own commands, such as `token create`, share its help.
        shared = Command([*words, name], purpose, options=command.options)
        command.children.append(shared if len(words) > 1 else read_command(build, shared.words, purpose))
    command.summary = command.summary or " ".join(command.paragraphs[0]).split(". ")[0].rstrip(".")
    return command
