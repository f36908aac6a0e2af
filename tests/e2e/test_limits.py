"""At its default, each limit refuses by name, and before it spends the memory that the request asks for."""

import shlex

import pytest
import sized
from harness import Service
from kernels import alone, result_of

CAPS = f"--data={256 << 20} --as={3 << 30}"
ENDLESS = alone("i8 @(i8 %a)", "ret i8 %a", 'module asm "' + ".rept 9999;" * 3 + ".endr;" * 3 + '"')
FAR_PAST = {
    sized.lanes: 2**31,
    sized.integer_bits: 2**23,
    sized.global_bytes: 2**40,
    sized.artifact_bytes: 32 << 20,
    sized.call_depth: 2**30,
    sized.buffer_bytes: 2**40,
}


def name_of(value):
    return getattr(value, "__name__", None)


@pytest.fixture(scope="module")
def start_capped(build, sanitized, tmp_path_factory):
    """Each process of this service has little memory and address space. AddressSanitizer cannot start so."""

    def start(*options):
        folder = tmp_path_factory.mktemp("capped")
        prefix = "" if sanitized else f"prlimit {CAPS}"
        (folder / "assay").write_text(f'#!/bin/sh\nexec {prefix} {shlex.quote(str(build / "assay"))} "$@"\n')
        (folder / "assay").chmod(0o755)
        return Service(folder / "assay", folder / "assay.db", "--workers", "1", *options)

    return start


@pytest.fixture(scope="module")
def capped(start_capped):
    with start_capped() as service:
        yield service
        assert service.check(sized.lanes(4))["verdict"] == "pass"


@pytest.mark.parametrize("limit", [sized.source_bytes, sized.body_bytes], ids=name_of)
def test_a_request_that_is_too_long_is_not_stored(capped, limit):
    most, newest = sized.LIMITS[limit], capped.get("/v1/jobs?limit=1").json["jobs"]
    answer = capped.call("POST", "/v1/jobs", limit(most + 1))
    assert answer.status == 413 and f"{limit.__name__} ({most})" in answer.error["message"]
    assert capped.get("/v1/jobs?limit=1").json["jobs"] == newest


@pytest.mark.parametrize("target", ["cpu", "amdgpu:gfx942"])
@pytest.mark.parametrize("far", [False, True], ids=["just past", "far past"])
@pytest.mark.parametrize("limit", FAR_PAST, ids=name_of)
def test_a_kernel_past_a_limit(capped, limit, far, target):
    most = sized.LIMITS[limit]
    just_past = most + (4096 if limit is sized.artifact_bytes else 1)
    result = result_of(
        capped, {**limit(FAR_PAST[limit] if far else just_past), "targets": [target], "trials": 2}
    )
    assert result["verdict"] == "error", result
    assert limit.__name__ in result["message"]


@pytest.mark.parametrize("limit", [sized.lanes, sized.integer_bits, sized.call_depth], ids=name_of)
def test_a_kernel_at_a_limit_passes(capped, limit):
    assert result_of(capped, {**limit(sized.LIMITS[limit]), "trials": 4})["verdict"] == "pass"


def test_a_few_bytes_that_would_fill_memory(capped):
    hog = "@g = global <4000000000 x i128> splat (i128 1)"
    result = result_of(capped, alone("i8 @(i8 %a)", "ret i8 %a", hog))
    assert result["verdict"] == "error" and f"compile_bytes ({2 << 30})" in result["message"]


@pytest.mark.parametrize("limit", ["compile_seconds", "job_seconds"])
def test_a_few_bytes_that_would_take_for_ever(start_capped, limit):
    with start_capped("--limit", f"{limit}=1") as service:
        result = result_of(service, ENDLESS)
        assert result["verdict"] == "error" and f"{limit} (1)" in result["message"]


def test_a_full_queue(start_capped):
    with start_capped("--limit", "queued_jobs=3") as service:
        answers = [service.call("POST", "/v1/jobs", ENDLESS) for _ in range(8)]
        for answer in reversed(answers):
            if answer.status == 202:
                service.call("DELETE", f"/v1/jobs/{answer.json['id']}")
    assert [answer.status for answer in answers[:3]] == [202] * 3
    assert answers[-1].status == 429 and "queued_jobs (3)" in answers[-1].error["message"]
