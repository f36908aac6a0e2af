"""Follows README.md and each page of docs/, in a folder of its own. A block of no known sort fails.

To show something that is neither a command nor JSON, fence it with its language, or with `text`.
"""

import contextlib
import functools
import json
import os
import re
import shutil
import subprocess

import pytest
from command import LLVM
from doc_blocks import PAGES, blocks, commands, spans
from harness import PATIENCE, ROOT, Service, validator

FILES = ROOT / "tests/e2e/reader_files"
PROGRAM = re.compile(r"(\$ )?(\w+=\S* )*(\S*/)?(assay[\w-]*|make|curl|cd|tar|sudo|docker) ")
NOT_COMMANDS = {"text", "c", "cpp", "llvm", "asm", "nginx", "ini", "diff"}

# How unlabelled blocks start that are output, formulas or code to read.
SHOWN = {
    "amdgpu-emulator.md": ("MEANING(", '{"v_add'),
    "architecture.md": ("client or forge",),
    "cli.md": ("pass  ", "fail: "),
    "decode.md": ("128 * ",),
    "gpu-kernels.md": ("the kernel has a race", "part[block]"),
    "loops.md": ("the schedule does not",),
    "proof.md": ('"coverage"',),
    "rotate.md": ("2 inputs stand",),
}

NOT_RUN = {
    r"make ": "builds, or runs these tests; its target must exist",
    r"sudo |scripts/install-|assay check /usr/": "needs root, or what root installed",
    r"docker ": "needs a container engine",
    r"tar -xf assay|assay/bin/": "needs `make bundle`, which compresses LLVM for minutes",
}

# What is changed in a command, to keep it short and inside its folder.
CHANGES = {
    r"--minutes \d+|--kernels \d+": "--kernels 2",
    r"--workers [1-9]\d*": "--workers 1",
    r"/var/lib/assay/|/etc/assay/": "",
    r"--passes my-pass": "--passes instcombine",
}

# Files that the pages take to be the reader's own.
READERS_FILES = {
    (ROOT / "examples/right/average.ll").read_text(): ["pair.ll", "average.ll", "pairs/more/a.ll"],
    "define i8 @f(i8 %a) {\n %r = mul i8 %a, 2\n ret i8 %r\n}": ["dot.ll", "tests/a.ll", "kernels/a.ll"],
    "unsigned char half(unsigned char x) { return x / 2; }": ["kernel.c"],
    "0123456789abcdef0123456789abcdef": ["secret", "token"],
}


@functools.cache
def output_of(*command):
    return subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=PATIENCE).stdout


def assert_make_knows(command):
    targets = re.findall(r"(?m)^([\w-]+):", output_of("make", "--question", "--print-data-base", "Makefile"))
    for goal in re.findall(r"^(?:sudo )?make((?: [a-z][\w-]*)+)", command):
        assert set(goal.split()) <= set(targets), command


def assert_assay_knows(build, command):
    for name, rest in re.findall(r"(?<![\w-])(?<!-u )assay ([a-z]+)([^|;#\n]*)", command):
        usage = output_of(build / "assay", name, "--help")
        assert usage and set(re.findall(r"(?<= )--[\w-]+", rest)) <= set(
            re.findall(r"--[\w-]+", usage)
        ), command


class Reader:
    """Someone with a built clone, a few kernels of their own, and a service that runs."""

    def __init__(self, build, folder, service, page):
        self.build, self.folder, self.service, self.page = build, folder, service, page
        self.environment = {**os.environ, "PATH": f"{build}:{os.environ['PATH']}"}
        self.started = contextlib.ExitStack()
        (folder / "build").symlink_to(build)
        (folder / "deploy").mkdir()
        shutil.copytree(ROOT / "examples", folder / "examples")
        shutil.copy(ROOT / "assay.json", folder)
        for text, names in READERS_FILES.items():
            for name in names:
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                (folder / name).write_text(text + "\n")

    def shell(self, script):
        return subprocess.run(
            ["bash", "-o", "pipefail", "-c", script],
            cwd=self.folder,
            env=self.environment,
            capture_output=True,
            text=True,
            timeout=3 * PATIENCE,
        )

    def serve(self, options):
        """In place of the service so far, and on a free loopback port."""
        self.started.close()
        words = self.shell(f"printf '%s\\0' {options}").stdout.split("\0")[:-1]
        with contextlib.chdir(self.folder):
            started = Service(self.build / "assay", None, *words, "--listen=127.0.0.1:0", "--workers=1")
        self.service = self.started.enter_context(started)

    def run(self, command, shown):
        assert_make_knows(command)
        if any(re.match(pattern, command) for pattern in NOT_RUN):
            return assert_assay_knows(self.build, command)
        for pattern, change in CHANGES.items():
            command = re.sub(pattern, change, command)
        if command.startswith("cd "):
            self.folder /= command.split()[1]
            return
        if command.startswith("assay serve"):
            return self.serve(command.removeprefix("assay serve"))
        if "MyPass.so" in command:
            subprocess.run(
                ["gcc", "-shared", FILES / "plugin.c", "-o", self.folder / "MyPass.so"], check=True
            )
        command = command.replace("127.0.0.1:8080", self.service.address)
        assert set(re.findall(r"\w+://([^/'\" ]+)", command)) <= {self.service.address}, "another host"
        done = self.shell(command.replace("curl ", "curl --fail-with-body --noproxy '*' "))
        fails = bool(re.search(r"examples/wrong/|# fail", command))
        assert done.returncode == fails, f"{command}\n{done.stdout}{done.stderr}"
        if shown:
            assert done.stdout.splitlines()[0] == shown[0]
        if "?wait=" in command:
            assert json.loads(done.stdout)["verdict"] == "pass"

    def post(self, request):
        for part in request["kernel"], request.get("reference", {}):
            if "..." in part.get("source", ""):
                part["source"] = (FILES / self.page).with_suffix(".ll").read_text()
        job = self.service.check(request)
        assert job["verdict"] == "pass", job["results"]

    def use_json(self, value):
        if "kernel" in value:
            self.post(value)
        elif "jobs" in value:
            (self.folder / "assay.json").write_text(json.dumps(value))
            self.run("assay check", [])
        elif value.keys() & {"listen", "db", "hooks", "limits"}:
            (self.folder / "settings.json").write_text(json.dumps(value))
            self.serve("--config settings.json")
        elif "error" in value:
            validator({"$ref": "schemas/error.json"}).validate(value)
            assert self.service.call("POST", "/v1/jobs", {value["error"]["path"][1:]: 1}).json == value
        else:
            parameters = ", ".join(f"{'ptr' if 'count' in value[name] else 'i32'} %{name}" for name in value)
            source = f"define i8 @f({parameters}) {{ ret i8 0 }}"
            self.post({"kernel": {"kind": "llvm", "source": source}, "args": value})

    def follow(self, block):
        if block.language in NOT_COMMANDS or block.text.startswith(SHOWN.get(self.page, ())):
            for command in re.findall(r"(?m)^assay .*", block.text):
                assert_assay_knows(self.build, command)
            return
        if block.language == "json" or block.text.startswith("{"):
            return self.use_json(json.loads(block.text))
        assert block.language == "sh" or PROGRAM.match(block.text), f"what is this block?\n{block.text}"
        start = self.folder
        for command, shown in commands(block.text):
            self.run(command, shown)
        self.folder = start


@pytest.fixture(autouse=True)
def plain_build(sanitized):
    if LLVM != "22" or sanitized:
        pytest.skip("the pages are followed once, with the default build")


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page)])
def test_a_reader_can_follow(build, service, tmp_path, page):
    reader = Reader(build, tmp_path, service, page)
    with reader.started:
        for block in blocks(page):
            reader.follow(block)


@pytest.mark.parametrize("page", PAGES)
def test_commands_within_sentences_exist(build, page):
    for span in spans(page):
        assert_make_knows(span)
        assert_assay_knows(build, span)
