"""The request reader and the request's JSON Schema, held to the same examples."""

import json

import pytest
from harness import SCHEMAS, validator
from stand_in import script

REQUEST = validator({"$ref": "schemas/request.json"})
EVERY_FIELD = script(
    name="naïve <b>'\"",
    reference={"kind": "llvm", "function": "src"},
    targets=["cpu:x86-64-v3", "amdgpu:gfx942", "nvptx:sm_90a"],
    passes="function(instcombine<no-verify-fixpoint>,loop-mssa(licm)),default<O2>",
    lowerings=["subbyte"],
    args={
        "n": {"range": [-1, "0xff"], "multiple_of": 4, "values": [1, "2", [3.5, "-1e-3"]]},
        "1": {"type": "u4", "count": "rows*(%1+1)/2", "access": "in", "fill": 0, "align": 16},
    },
    trials=0,
    seed=2**64 - 1,
    cases=[{"args": {"p": {"hex": "00fF"}}, "expect": {"return": ["poison", "0x1"]}}],
    tolerance={"rel": 1e-4, "abs": 0},
    prove={"seconds": 0.5},
    poison_inputs=True,
    launch={"grid": ["n", 2], "block": 64, "shared_bytes": 0, "mode": "no_loop", "num_teams": 2},
    timing={"args": {"n": 8}},
    commit="abc",
    branch="main",
    repository="owner/name",
    baseline=False,
    llvm=["22"],
    reduce=False,
    labels={"équipe": "a=b"},
)


def test_every_field_is_accepted(scripted):
    assert [set(s["properties"]) for s in SCHEMAS.values() if s["title"] == "Request"] == [set(EVERY_FIELD)]
    job = scripted.check(EVERY_FIELD)
    for field in ("name", "targets", "repository", "commit", "branch", "baseline", "labels"):
        assert job[field] == EVERY_FIELD[field]
    assert job["seed"] == str(2**64 - 1)
    assert scripted.check(script(seed=2**64 - 1))["results"][0]["info"]["seed"] == 2**64 - 1
    assert scripted.get(f"/v1/jobs/{job['id']}/request").json == EVERY_FIELD


def refusal(service, request):
    answer = service.call("POST", "/v1/jobs", request)
    assert answer.status == 400
    return answer.error


@pytest.mark.parametrize(
    "fields, path, words",
    [
        ({"trails": 1}, "/trails", 'did you mean "trials"'),
        ({"Kernel": {}}, "/Kernel", 'did you mean "kernel"'),
        ({"kernel": "x"}, "/kernel", "an object"),
        ({"kernel": {"source": ""}}, "/kernel/kind", "required"),
        ({"kernel": {"kind": "llvm"}}, "/kernel/source", "required"),
        ({"kernel": {"kind": "lvm"}}, "/kernel/kind", 'did you mean "llvm"'),
        ({"kernel": {"inputs": {}, "kind": "map"}}, "/kernel/inputs", "1 to 16 inputs"),
        ({"reference": {"kind": "llvm", "func": "f"}}, "/reference/func", '"function"'),
        ({"name": None}, "/name", "a string"),
        ({"name": "n" * 513}, "/name", "512"),
        ({"targets": []}, "/targets", "at least 1"),
        ({"targets": ["cpu", "x86"]}, "/targets/1", "cpu:MODEL"),
        ({"targets": ["cpu:"]}, "/targets/0", "cpu:MODEL"),
        ({"targets": ["cpu:a/b"]}, "/targets/0", "cpu:MODEL"),
        ({"targets": ["amdgpu:sm_90"]}, "/targets/0", "cpu:MODEL"),
        ({"targets": ["cpu", "cpu"]}, "/targets/1", "twice"),
        ({"lowerings": ["subbytes"]}, "/lowerings/0", '"subbyte"'),
        ({"trials": -1}, "/trials", "whole number"),
        ({"trials": "9"}, "/trials", "without quotes"),
        ({"targets": ["gfx942:xnack-"]}, "/targets/0", "without features"),
        ({"trials": 1.5}, "/trials", "whole number"),
        ({"seed": "0x1"}, "/seed", "decimal"),
        ({"args": {"a/~b": {"rang": []}}}, "/args/a~1~0b/rang", '"range"'),
        ({"args": {"a": {"range": [1]}}}, "/args/a/range", "at least 2"),
        ({"args": {"a": {"range": [1, "poison"]}}}, "/args/a/range/1", "poison"),
        ({"args": {"a": {"type": "i0"}}}, "/args/a/type", "iN"),
        ({"args": {"a": {"count": -1}}}, "/args/a/count", "whole number"),
        ({"args": {"a": {"align": 3}}}, "/args/a/align", "power of two"),
        ({"args": {"a": {"access": "ot"}}}, "/args/a/access", '"out"'),
        ({"args": {"a": {"values": []}}}, "/args/a/values", "at least 1"),
        ({"args": {"a": {"multiple_of": 0}}}, "/args/a/multiple_of", "from 1"),
        ({"cases": [{}, {"args": {"a": [1, [True]]}}]}, "/cases/1/args/a/1/0", "bit pattern"),
        ({"cases": [{"args": {"a": "0x"}}]}, "/cases/0/args/a", "bit pattern"),
        ({"cases": [{"expect": {"a": {"hex": "abc"}}}]}, "/cases/0/expect/a/hex", "two hexadecimal"),
        ({"tolerance": {"ulp": 1, "rel": 1}}, "/tolerance", "ulp"),
        ({"tolerance": {}}, "/tolerance", "ulp"),
        ({"tolerance": {"abs": -1}}, "/tolerance/abs", "0 or more"),
        ({"prove": 3}, "/prove", "seconds"),
        ({"timing": {"arg": {}}}, "/timing/arg", '"args"'),
        ({"launch": {"grid": [1, 1, 1, 1]}}, "/launch/grid", "at most 3"),
        ({"labels": {"a": 1}}, "/labels/a", "a string"),
        ({"labels": {"a=b": "c"}}, "/labels/a=b", "'='"),
    ],
)
def test_reader_and_schema_both_refuse(scripted, fields, path, words):
    error = refusal(scripted, script(**fields))
    assert error["path"] == path and words in error["message"]
    assert not REQUEST.is_valid(script(**fields))


@pytest.mark.parametrize(
    "fields, path, words",
    [
        ({"seed": 2**64}, "/seed", "2^64"),
        ({"targets": ["gfx942", "amdgpu:gfx942"]}, "/targets/1", "twice"),
        ({"args": {"a": {"range": [2, 1]}}}, "/args/a/range", "empty"),
        ({"args": {"a": {"count": "2*"}}}, "/args/a/count", "character 3"),
        (
            {"passes": "function(sroa,print<domtree>)"},
            "/passes",
            '"print<domtree>" is not allowed: it prints',
        ),
        ({"passes": "dot-cfg"}, "/passes", "writes files"),
        ({"passes": "memprof-use<profile-filename=x>"}, "/passes", "reads files"),
        ({"passes": "default<O1>,trigger-crash-module"}, "/passes", "on purpose"),
        ({"passes": "instcombine<max-iterations=1;verify-fixpoint>"}, "/passes", "on purpose"),
    ],
)
def test_reader_refuses_what_the_schema_cannot_express(scripted, fields, path, words):
    error = refusal(scripted, script(**fields))
    assert error["path"] == path and words in error["message"]


@pytest.mark.parametrize(
    "body, message",
    [
        (b"", "line 1, column 1: the text ends too soon"),
        (b'{"name": "a",\r\n "name": "b"}', "line 2, column 2: duplicate key"),
        ("{}".encode("utf-16"), "line 1, column 1: the text is not UTF-8"),
        (b"[]", "expected an object"),
        (b"{}", '"kernel" is required'),
    ],
)
def test_malformed_bodies(scripted, body, message):
    assert refusal(scripted, body)["message"] == message


def test_a_file_as_an_editor_saves_it_and_curl_posts_it(scripted):
    text = json.dumps(script(name="café"), ensure_ascii=False).replace(", ", ",\r\n")
    form = {"Content-Type": "application/x-www-form-urlencoded"}
    job = scripted.call("POST", "/v1/jobs?wait=60", text.encode("utf-8-sig"), form).json
    assert (job["name"], job["verdict"]) == ("café", "pass")


def test_limits_are_refused_by_name(stand_in):
    limits = ["source_bytes=1K", "body_bytes=4K", "json_values=50"]
    service = stand_in.serve(*(f"--limit={limit}" for limit in limits))
    fits = json.dumps({"kernel": {"kind": "llvm", "source": "[]".ljust(1024)}})
    assert service.check(fits.ljust(4096))["results"][0]["info"]["source_bytes"] == 1024
    for body, headers, name in [
        (fits.replace("[]", "[] "), {}, "source_bytes (1024)"),
        (fits.ljust(4097), {}, "body_bytes (4096)"),
        (b" " * (16 << 20), {}, "body_bytes"),
        (iter([b" " * 1000] * 5), {}, "body_bytes"),  # chunked, so its length is not announced
        (None, {"Content-Length": "5000", "Expect": "100-continue"}, "body_bytes"),
        (script(cases=[{}] * 50), {}, "json_values (50)"),
        (script(args={"a": {"type": "i4097"}}), {}, "integer_bits (4096)"),
    ]:
        answer = service.call("POST", "/v1/jobs", body, headers)
        assert answer.status == 413 and name in answer.error["message"]
    assert len(service.get("/v1/jobs").json["jobs"]) == 1
