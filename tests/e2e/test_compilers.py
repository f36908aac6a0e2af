"""IR as other compilers and editors leave it gives the same result, or a message that names the cause."""

import pytest
from harness import ROOT
from kernels import buffer

SAMPLES = {path.stem: path.read_text() for path in sorted((ROOT / "tests/compilers").glob("*.ll"))}
NEWER_THAN_LLVM_19 = {"clang-22": "clang version 22", "rustc": "rustc version 1.95"}


def against_clang_14(source, **fields):
    return {
        "kernel": {"kind": "llvm", "source": source, "function": "weigh"},
        "reference": {"kind": "llvm", "source": SAMPLES["clang-14_-O0_-g"]},
        "args": {"0": buffer("i8", "%1"), "1": {"range": [0, 40]}},
        "targets": ["cpu", "gfx942"],
        "trials": 64,
        "prove": False,
        "timing": False,
        **fields,
    }


@pytest.mark.parametrize("name", SAMPLES)
def test_each_compilers_ir(service, llvm, name):
    case = {"args": {"0": [1, 2, 3, 4, 255], "1": 5, "2": 1}, "expect": {"return": -845}}
    results = service.check(against_clang_14(SAMPLES[name], cases=[case]))["results"]
    assert [result["target"] for result in results] == ["cpu", "amdgpu:gfx942"]
    too_new = llvm == 19 and NEWER_THAN_LLVM_19.get(name.split("_")[0])
    for result in results:
        if too_new:
            assert result["verdict"] == "invalid"
            assert "This is LLVM 19" in result["message"] and too_new in result["message"]
        else:
            assert result["verdict"] == "pass" and "unchecked" not in result, result


def test_a_panic_that_is_reached_is_a_trap(service, llvm):
    if llvm < 22:
        pytest.skip("this rustc's IR needs LLVM 22")
    overflowing = SAMPLES["rustc_-Copt-level=0"].replace("store i32 2,", "store i32 2147483647,")
    args = {"0": buffer("i8", "%1", range=[1, 9]), "1": {"range": [1, 9]}}
    for result in service.check(against_clang_14(overflowing, args=args))["results"]:
        assert (result["verdict"], result["stage"], result["reason"]) == ("fail", "kernel", "trap"), result


def test_ir_as_an_editor_on_windows_saves_it(service):
    clean = SAMPLES["clang-14_-O2"]
    saved = "\ufeff; pesée\r\n" + clean.replace("\n", "\r\n")
    jobs = [service.check(against_clang_14(source, seed="1")) for source in (clean, saved)]
    assert [job["verdict"] for job in jobs] == ["pass", "pass"]
    assert len({job["results"][0]["info"]["code_hash"] for job in jobs}) == 1


def test_accents_in_names_and_numbers_beyond_a_double(service):
    source = 'define i64 @"légère"(i64 %"côté") {\n  %r = add i64 %"côté", 1\n  ret i64 %r\n}\n'
    large = 2**53 + 1

    def check(expected):
        return service.check(
            {
                "kernel": {"kind": "llvm", "source": source, "function": "légère"},
                "args": {"côté": {"range": [large, large + 2]}},
                "cases": [{"args": {"côté": large}, "expect": {"return": expected}}],
                "targets": ["cpu", "gfx942"],
                "prove": False,
                "timing": False,
            }
        )["results"]

    for result in check(large + 1):
        assert (result["verdict"], result["evidence"]) == ("pass", "exhaustive"), result
        assert result["cases"][0]["outputs"]["return"] == hex(large + 1)
    assert all(result["verdict"] != "pass" and "côté" in str(result) for result in check(large))
