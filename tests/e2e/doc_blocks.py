"""The code in README.md and docs/: blocks, the commands in them, and spans within sentences."""

import re
import shlex
import textwrap
from dataclasses import dataclass

from harness import ROOT

PAGES = {path.name: path.read_text() for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}
BLOCK = re.compile(r"^ *```(\w*)\n((?s:.*?))^ *```$|(?<=\n\n)((?:    .*\n)+)", re.MULTILINE)


@dataclass
class Block:
    language: str
    text: str


def blocks(page):
    return [
        Block(language, textwrap.dedent(fenced or indented).strip("\n"))
        for language, fenced, indented in BLOCK.findall(PAGES[page])
    ]


def spans(page):
    return [" ".join(span.split()) for _, span in re.findall(r"(?s)(`+)(.+?)\1", BLOCK.sub("", PAGES[page]))]


def is_whole(command):
    opener = re.search(r"<<-?'?(\w+)", command)
    if opener:
        return command.endswith(f"\n{opener[1]}")
    try:
        shlex.split(command, comments=True)
    except ValueError:
        return False
    return not command.endswith(("\\", "|", "&&"))


def commands(text):
    """Each command, with the lines that a transcript shows after it."""
    found = []
    for line in text.splitlines():
        if found and not is_whole(found[-1][0]):
            found[-1][0] += f"\n{line}"
        elif text.startswith("$ ") and not line.startswith("$ "):
            found[-1][1].append(line)
        elif line.strip() and not line.startswith("#"):
            found.append([line.removeprefix("$ "), []])
    return found
