"""The decode kind: its answers against values that Python encoded, its refusals, and its two dispatches."""

import json
import math
import random

import pytest
from command import Check
from harness import ROOT, validator
from plans import bitpacked, bits_of, from_float, loaded, raw, runs, sequence, signed, to_float

EVERYWHERE = ["cpu", "amdgpu:gfx942", "amdgpu:gfx1100"]
DISPATCHES = ["fused", "dynamic"]
REQUEST = validator({"$ref": "schemas/request.json"})
COUNT = 2300  # a partial block at each end of a whole one, whatever the offset


def request_for(kernel, **fields):
    return {"kernel": kernel, "timing": False, "seed": "6", "trials": 1, **fields}


def passing(job):
    faults = [r for r in job["results"] if r["verdict"] != "pass" or "unchecked" in r]
    assert [(r["target"], r.get("message"), r["info"]) for r in faults] == []
    return job["results"]


def outputs(service, kernel, targets=EVERYWHERE, **fields):
    request = request_for(kernel, targets=targets, cases=[{}], **fields)
    return [r["cases"][0]["outputs"]["out"]["hex"] for r in passing(service.check(request))]


def drawn(count, below, seed=0):
    generator = random.Random(seed)
    return [generator.randrange(below) for _ in range(count)]


def patches(below, seed=1):
    indices = [0, 1, 1023, 1024, 1500, COUNT - 1, *drawn(40, COUNT, seed)]
    return dict(zip(indices, drawn(len(indices), below, seed)))


@pytest.mark.parametrize("dispatch", DISPATCHES)
@pytest.mark.parametrize("bits", [8, 16, 32, 64])
def test_every_width_unpacks(service, bits, dispatch):
    # The interpreter's code is the same for every width, so some of them do for it.
    for width in range(bits + 1) if dispatch == "fused" else [*range(0, bits, bits // 8 + 1), bits]:
        offset = [0, 1000, 64][width % 3]
        type_ = f"{'ui'[width % 2]}{bits}"
        column = bitpacked(drawn(-offset % 1024 + 1030, 2**width, width), type_, width, offset)
        targets = ["cpu", EVERYWHERE[1 + width % 2]] if width in (0, 3, bits - 1, bits) else ["cpu"]
        found = outputs(service, column.kernel(dispatch=dispatch), targets)
        assert found == [raw(column.values, type_)] * len(targets), width


def prices(type_):
    digits = bitpacked(drawn(COUNT, 2**9), f"i{bits_of(type_)}", 9, 5).patched(patches(2**20)).plus(-300)
    return digits.alp(type_, 7, 3).patched(
        {i: from_float(v / 7, type_) for i, v in patches(10**6, 2).items()}
    )


def words(count):
    return bitpacked(drawn(count, 2**10), "i32", 10).plus(-77).alp("f32", 2, 0).patched({3: 0x7FA00001})


COLUMNS = {
    "bytes wrap": lambda: bitpacked(drawn(COUNT, 32), "u8", 5).plus(250).zigzag("i8"),
    "narrow steps in wide lanes": lambda: bitpacked(drawn(COUNT, 128), "u8", 7, 16)
    .plus(200)
    .zigzag("i8")
    .plus(-9, "i16")
    .cast("i64"),
    "a signed load widens": lambda: loaded(drawn(COUNT, 256), "i8").cast("i16"),
    "a sequence wraps": lambda: sequence(COUNT, "u8", -5, 37).plus(1000, "u16"),
    "f32 with both patches": lambda: prices("f32"),
    "f64 with both patches": lambda: prices("f64"),
    "patched codes": lambda: bitpacked(drawn(COUNT, 50), "u8", 6).patched(patches(200)).look_up(words(200)),
    "a dictionary of a dictionary": lambda: loaded(drawn(COUNT, 90), "u8").look_up(
        bitpacked(drawn(90, 7), "u16", 3, 1000).look_up(loaded(drawn(7, 256), "u8"))
    ),
    "codes wider than values": lambda: loaded(drawn(300, 9), "u32").look_up(loaded(drawn(9, 256), "u8")),
    "a dictionary too large for scratch": lambda: loaded(drawn(COUNT, 5000), "u16").look_up(words(5000)),
    "runs, some empty": lambda: runs(
        COUNT, bitpacked(sorted(drawn(200, 2000)), "u16", 12), loaded(drawn(200, 2**16), "u16"), 17
    ).plus(3),
}


@pytest.mark.parametrize("dispatch", DISPATCHES)
@pytest.mark.parametrize("name", COLUMNS)
def test_a_column_comes_back(service, name, dispatch):
    column = COLUMNS[name]()
    REQUEST.validate(request_for(column.kernel(dispatch=dispatch)))
    assert outputs(service, column.kernel(dispatch=dispatch)) == [raw(column.values, column.type)] * 3


@pytest.mark.parametrize(
    "sink, type_, dispatch",
    [("sum", "i8", "fused"), ("sum", "f32", "dynamic"), ("min", "i16", "dynamic"), ("min", "f64", "fused")]
    + [("max", "u32", "fused"), ("count", "u8", "dynamic"), ("count", "f32", "fused")],
)
def test_a_sink_takes_each_value_once(service, sink, type_, dispatch):
    if type_[0] == "f":
        column = prices(type_)
        numbers = [to_float(value, type_) for value in column.values]
    else:
        # What lies under a patch is the least or the greatest value, and must not count.
        values = drawn(COUNT, 4)
        values = [7 * (sink == "max") if i in patches(2) else v + 1 for i, v in enumerate(values)]
        column = bitpacked(values, type_, 3, 700).patched({i: v + 1 for i, v in patches(5).items()})
        column = column.plus(-3 if type_ != "u32" else 0)
        numbers = [signed(value, type_) for value in column.values]
    total = {"sum": sum, "min": min, "max": max, "count": lambda all_: sum(map(bool, all_))}[sink](numbers)
    for found in outputs(service, column.kernel(sink=sink, dispatch=dispatch)):
        if isinstance(total, float):
            assert math.isclose(to_float(int.from_bytes(bytes.fromhex(found), "little"), "f64"), total)
        else:
            assert found == raw([total], type_ if sink in ("min", "max") else "i64")


def without_data(plan):
    if isinstance(plan, list):
        return [without_data(item) for item in plan]
    if isinstance(plan, dict):
        return {key: without_data(value) for key, value in plan.items() if key != "packed_hex"}
    return plan


@pytest.mark.parametrize("name", ["patched codes", "a dictionary of a dictionary", "runs, some empty"])
def test_data_is_made_up_and_valid(service, name):
    request = request_for(without_data(COLUMNS[name]().kernel()), trials=40, cases=[{}])
    [result] = passing(service.check(request))
    assert result["trials"]["undefined"] == 0 and result["trials"]["compared"] > 30
    assert len(set(bytes.fromhex(result["cases"][0]["outputs"]["out"]["hex"]))) > 3


@pytest.mark.parametrize("dispatch", DISPATCHES)
def test_a_long_column_streams_and_is_timed_at_its_count(service, dispatch):
    kernel = without_data(bitpacked([1], "u64", 5).plus(9).kernel(dispatch=dispatch, count=2**21))
    job = service.check(request_for(kernel, trials=8, timing={}))
    timing = passing(job)[0]["timing"]
    assert (timing["args"], timing["checked_against"]) == ({"n": 2**21}, "the compiled reference")
    assert b"movnt" in service.artifact(job, "cpu", "kernel.s")


def test_dynamic_plans_share_code_that_was_compiled_before(service):
    def infos(column, **fields):
        request = request_for(column.kernel(dispatch="dynamic"), targets=EVERYWHERE[:2], **fields)
        return [result["info"] for result in passing(service.check(request))]

    first, second = infos(prices("f32")), infos(COLUMNS["patched codes"]())
    assert [info["code_hash"] for info in first] == [info["code_hash"] for info in second]
    assert all(info["precompiled"] for info in first + second)
    # A request that changes the code compiles its own, and leaves the shared one alone.
    other = infos(prices("f32"), args={"out": {"align": 4}})
    assert not any("precompiled" in info for info in other)
    assert [info["code_hash"] for info in infos(prices("f32"))] == [info["code_hash"] for info in first]


def changed(column, index, **fields):
    kernel = json.loads(json.dumps(column.kernel()))
    kernel["ops"][index].update(fields)
    return kernel


SMALL = bitpacked([1, 2, 3], "u16", 2)
TABLE = loaded([7, 8, 9], "u8")


@pytest.mark.parametrize(
    "kernel, path, words_",
    [
        (
            SMALL.kernel(packed_hex="00"),
            "/packed_hex",
            "has 1 bytes, but the source and `count` call for 256",
        ),
        (SMALL.kernel(type="u8"), "/type", "does not widen"),
        (changed(SMALL, 0, bit_width=17), "/ops/0/bit_width", "0 to 16"),
        (changed(SMALL, 0, offset=1024), "/ops/0/offset", "0 to 1023"),
        (
            changed(SMALL, 0, patches={"indices": [2, 1], "values_hex": "0" * 8}),
            "/ops/0/patches/indices/1",
            "ascend",
        ),
        (
            changed(SMALL, 0, patches={"indices": [3], "values_hex": "0000"}),
            "/ops/0/patches/indices/0",
            "past",
        ),
        (
            changed(SMALL, 0, patches={"indices": [1], "values_hex": "00"}),
            "/ops/0/patches/values_hex",
            "call for 2",
        ),
        (changed(SMALL.plus(1), 1, reference="65536"), "/ops/1/reference", "16 bits"),
        (changed(SMALL.plus(1), 1, op="load"), "/ops/1/op", "one source"),
        (changed(SMALL.alp("f32", 1, 0), 1, e=11), "/ops/1/e", "0 to 10"),
        (changed(runs(3, TABLE, TABLE), 0, ends=loaded([1], "u8").plan()), "/ops/0", "1 `ends` but 3"),
    ],
)
def test_a_malformed_plan_is_refused(service, kernel, path, words_):
    error = service.call("POST", "/v1/jobs", request_for(kernel)).error
    assert error["path"] == f"/kernel{path}" and words_ in error["message"], error


CODES = loaded([0, 1, 2], "u8").look_up(TABLE)


@pytest.mark.parametrize(
    "kernel, fields, words_",
    [
        (CODES.kernel(packed_hex="000300"), {}, "/kernel/packed_hex: value 1 has the code 3"),
        (CODES.kernel(), {"cases": [{"args": {"packed": [0, 1, 9]}}]}, "/cases/0/args/packed: value 2 has"),
        (runs(3, loaded([1, 5, 4], "u8"), TABLE).kernel(), {}, "/kernel/ops/0/ends: run ends must ascend"),
        (
            without_data(changed(bitpacked([0], "u8", 1).plus(0).look_up(TABLE), 1, reference="9")),
            {},
            "no value",
        ),
        (CODES.kernel(dispatch="dynamic"), {"args": {"plan": {"count": 9000}}}, "/args/plan"),
    ],
)
def test_wrong_data_is_named(service, kernel, fields, words_):
    [result] = service.check(request_for(kernel, **fields))["results"]
    assert result["verdict"] == "invalid" and words_ in result["message"], result


def test_a_plan_is_the_reference_for_a_decoder_of_two_parameters(service):
    def verdict(constant):
        body = f"%x = load i8, ptr %in\n%y = add i8 %x, {constant}\nstore i8 %y, ptr %out\nret void"
        kernel = {"kind": "llvm", "source": f"define void @f(ptr %in, ptr %out) {{\n{body}\n}}"}
        reference = loaded([0], "u8").plus(5).kernel()
        return service.check(request_for(kernel, reference=reference, trials=256))["verdict"]

    assert (verdict(5), verdict(6)) == ("pass", "fail")


def test_the_example_fails_in_a_last_bit_and_passes_once_mended(build):
    check = Check(build, ROOT / "examples/decode")
    arguments = ["prices.c", "--reference-json", (check.folder / "prices.json").read_text()]
    [result] = check.jobs(*arguments)[0]["results"]
    assert (result["verdict"], result["stage"], result["reason"]) == ("fail", "kernel", "value")
    assert check.jobs(*arguments, "--cflag=-DEXACT")[0]["verdict"] == "pass"
