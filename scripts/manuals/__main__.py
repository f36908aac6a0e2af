"""manuals BUILD VERSION SHARE: writes man pages and shell completions from the programs' own --help."""

import sys
from pathlib import Path

import man
import shells
from usage import read_command


def main(build: Path, version: str, share: Path) -> None:
    assay = read_command(build, ["assay"])
    commands = [assay, *assay.children]
    files = {f"man/man1/{command.name}.1": man.page(command, commands, version) for command in commands}
    files["man/man1/assay-worker.1"] = ".so man1/assay-work.1\n"
    files["bash-completion/completions/assay"] = shells.bash(assay)
    files["zsh/site-functions/_assay"] = shells.zsh(assay)
    files["fish/vendor_completions.d/assay.fish"] = shells.fish(assay)
    for name, text in files.items():
        (share / name).parent.mkdir(parents=True, exist_ok=True)
        (share / name).write_text(text, encoding="utf-8")


main(Path(sys.argv[1]), sys.argv[2], Path(sys.argv[3]))
