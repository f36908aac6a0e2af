"""`make install`, the Debian package, the man pages and the completions, from the build under test."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from command import LLVM
from harness import PATIENCE, ROOT

PREFIX = "/opt/my-tools"
PROGRAMS = ["assay", "assay-worker", "assay-runner", "assay-launcher"]


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, timeout=3 * PATIENCE, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def make(build, *arguments):
    """Builds nothing and installs no package, whatever has changed since the programs were built."""
    settings = [f"BUILD={build}", f"LLVM={LLVM}", "INSTALL_PACKAGES=true", "MAKE=true"]
    return run(
        "make",
        "--old-file=all",
        *settings,
        *arguments,
        cwd=ROOT,
        env={**os.environ, "MAKEFLAGS": ""},
        umask=0o77,
    )


def files_in(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if not path.is_dir()}


@pytest.fixture(scope="module")
def installed(build, tmp_path_factory):
    """The prefix, with a second worker, moved away from where it was staged."""
    stage = tmp_path_factory.mktemp("a stage")
    make(build, "install", "install-worker", f"PREFIX={PREFIX}", f"DESTDIR={stage}")
    assert all(f"/{name}".startswith(PREFIX) for name in files_in(stage))
    return Path(f"{stage}{PREFIX}").rename(stage / "moved")


def test_the_installed_programs_check_the_installed_examples(installed):
    options = ["--no-timing", "--prove=false", "--trials=256", "--jobs=1"]
    output = run(installed / "bin/assay", "check", *options, cwd=installed / "share/assay")
    assert re.match(r"pass +cpu +examples/right/", output)


def test_everyone_can_read_what_was_installed_under_a_strict_umask(installed):
    assert {path.stat().st_mode & 0o777 for path in installed.rglob("*")} == {0o644, 0o755}


def test_a_second_worker_has_its_own_runner(installed):
    folder = (installed / f"lib/assay/assay-worker-{LLVM}").resolve(strict=True).parent
    assert folder != (installed / "bin/assay-worker").resolve(strict=True).parent
    assert files_in(folder) == set(PROGRAMS[1:])
    assert "--nats" in run(installed / f"bin/assay-worker-{LLVM}", "--help")


def test_units_name_the_installed_files(installed):
    units = "".join(path.read_text() for path in installed.glob("lib/systemd/system/*.service"))
    named = set(re.findall(rf"{PREFIX}/(\S+)", units))
    assert named == {"bin/assay", "bin/assay-worker", f"bin/assay-worker-{LLVM}", "share/assay/nats.conf"}
    assert named <= files_in(installed)


def test_uninstall_leaves_only_what_others_put_there(build, installed, tmp_path):
    prefix = shutil.copytree(installed, tmp_path / "prefix", symlinks=True, copy_function=os.link)
    others = {"bin/assay-notes", "share/assay/examples/mine.ll"}
    for name in others:
        (prefix / name).touch()
    make(build, "uninstall", f"PREFIX={prefix}")
    assert files_in(prefix) == others
    assert not (prefix / "lib/assay").exists()


def test_each_command_has_a_man_page_with_its_options(installed):
    commands = re.findall(r"(?m)^  (\w+)  ", run(installed / "bin/assay", "--help"))
    assert "check" in commands
    for command in commands:
        path = installed / f"share/man/man1/assay-{command}.1"
        page = run("groff", "-man", "-ww", "-Tascii", "-P-cbou", path)
        usage = run(installed / "bin/assay", command, "--help")
        assert set(re.findall(r"--[\w-]+", usage)) <= set(re.findall(r"--[\w-]+", page))


# Each prints what its shell offers for the line $2, with the completions under $1.
SHELLS = {
    "bash": r"""
        source /usr/share/bash-completion/bash_completion
        source "$1/bash-completion/completions/assay"
        read -ra COMP_WORDS <<<"$2"
        COMP_LINE=$2 COMP_POINT=${#2} COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
        _assay
        printf '%s\n' "${COMPREPLY[@]}"
    """,
    "zsh": r"""
        zmodload zsh/zpty
        zpty shell zsh -f
        zpty -w shell "fpath+=(${(q)1}/zsh/site-functions); autoload compinit; compinit -uD"
        zpty -w shell 'offer() { zle complete-word; BUFFER="echo ${${=BUFFER}[-1]} >offer; echo DO\\NE" }'
        zpty -w shell "zle -N offer; bindkey @ offer"
        zpty -w shell "$2@"
        zpty -r shell seen '*DONE*'
        cat offer
    """,
    "fish": r"""
        source "$argv[2]/fish/vendor_completions.d/assay.fish"
        complete --do-complete "$argv[3]" | cut -f 1
    """,
}
COMPLETIONS = {
    "assay che": "check",
    "assay check --no-tim": "--no-timing",
    "assay check ker": "kernel.ll",
    "assay token cre": "create",
    "assay token create me --ro": "--role",
    "assay serve --db ker": "kernel.ll",
    "assay serve --workers ker": None,
    "assay serve --no-tim": None,
}


@pytest.mark.parametrize("shell", SHELLS)
def test_shells_complete_commands_options_and_paths(installed, tmp_path, shell):
    (tmp_path / "kernel.ll").touch()
    (tmp_path / ".local/share/fish/generated_completions").mkdir(parents=True)  # or fish reads every man page
    environment = {"HOME": str(tmp_path), "PATH": f"{installed}/bin:{os.defpath}", "TERM": "xterm"}
    for line, expected in COMPLETIONS.items():
        output = run(
            shell, "-c", SHELLS[shell], shell, installed / "share", line, cwd=tmp_path, env=environment
        )
        assert set(output.replace("=", "").split()) - {line.split()[-1]} == {expected} - {None}, line


def test_the_debian_package_holds_what_install_does_and_enables_nothing(build, installed, tmp_path):
    for program in PROGRAMS:
        (tmp_path / program).symlink_to(build / program)
    make(tmp_path, "deb")
    [package] = tmp_path.glob("assay_*_amd64.deb")

    rows = [row.split() for row in run("dpkg-deb", "--contents", package).splitlines()]
    assert {row[1] for row in rows} == {"root/root"}
    packed = {row[5].removesuffix(".gz") for row in rows if row[0][0] != "d"}
    left_out = re.compile(f"/installed/|-{LLVM}\\b")
    expected = {f"./usr/{name}" for name in files_in(installed) if not left_out.search(name)}
    assert packed == {name.replace("site-functions", "vendor-completions") for name in expected}

    needs = {need.split()[0] for need in run("dpkg-deb", "--field", package, "Depends").split(",")}
    assert needs >= {f"libllvm{LLVM}", f"llvm-{LLVM}", f"clang-{LLVM}", "libseccomp2", "libsqlite3-0"}
    assert "nats-server" not in needs  # its package starts a listener
    assert not re.search(r"systemctl (enable|start|restart)", run("dpkg-deb", "--info", package, "postinst"))
