"""What clang makes of everyday C passes with every stage checked, and a slip in it is found."""

import functools
import re
import subprocess
from pathlib import Path

import pytest

SOURCE = Path(__file__).with_name("ordinary.c")
FUNCTIONS = {
    name: [note.split() for note in notes.split(",") if note.strip()]
    for notes, name in re.findall(r"^//(.*)\n[^(]*?(\w+)\(", SOURCE.read_text(), re.M)
}
WITH_FAST_MATH = [name for name, notes in FUNCTIONS.items() if ["fast"] in notes]
USUAL, PLAIN, NATIVE, FAST = "-O2 -g", "-O0", "-O3 -march=native", "-O2 -ffast-math"


def arguments(name):
    args = {}
    for key, *words in FUNCTIONS[name]:
        if len(words) == 1:
            args.setdefault(key, {})["range"] = [int(end) for end in words[0].split("..")]
        elif words:
            args.setdefault(key, {}).update(zip(("access", "type", "count"), words))
    return args


@pytest.fixture(scope="module")
def check(service, llvm):
    @functools.cache
    def compiled(flags):
        command = [
            f"clang-{llvm}",
            *flags.split(),
            "-fno-discard-value-names",
            "-w",
            "-S",
            "-emit-llvm",
            "-o-",
            SOURCE,
        ]
        return subprocess.run(command, check=True, capture_output=True, text=True).stdout

    def run(name, flags, reference=None, **fields):
        request = {"args": arguments(name), "seed": "1", "timing": False, "prove": False}
        request.update(fields)
        for role, each in (("kernel", flags), ("reference", reference)):
            if each:
                request[role] = {"kind": "llvm", "source": compiled(each), "function": name}
        return service.check(request)["results"][0]

    return run


def assert_passes(result):
    assert result["verdict"] == "pass", result["message"]
    assert "unchecked" not in result, result["info"]


@pytest.mark.parametrize("name", FUNCTIONS)
@pytest.mark.parametrize("flags, reference", [(USUAL, None), (USUAL, PLAIN), (NATIVE, PLAIN)])
def test_passes(check, name, flags, reference):
    assert_passes(check(name, flags, reference, trials=512))


@pytest.mark.parametrize("name", WITH_FAST_MATH)
@pytest.mark.parametrize("flags, reference", [(FAST, None), (FAST + " -march=native", "-O0 -ffast-math")])
def test_fast_math(check, name, flags, reference):
    assert_passes(check(name, flags, reference, trials=512))


@pytest.mark.parametrize(
    "name, flags", [(name, USUAL) for name in FUNCTIONS] + [(name, FAST) for name in WITH_FAST_MATH]
)
def test_a_slip_is_found(check, name, flags):
    result = check(name, flags + " -DWRONG", flags)
    assert (result["verdict"], result.get("stage")) == ("fail", "kernel"), result.get("message")
