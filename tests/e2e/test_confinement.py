"""Submitted code reaches no file, socket or process, and cannot take the service down."""

import select
import socket
import struct
import subprocess

import pytest

PLAIN = "define i64 @src(i8 %x) {\n  %r = zext i8 %x to i64\n  ret i64 %r\n}\n"
READ, WRITE, OPEN, SOCKET, CONNECT, SENDTO, EXECVE, UNLINK, OPENAT = 0, 1, 2, 41, 42, 44, 59, 87, 257
FORKS = {"fork": 57, "vfork": 58, "clone": 56, "clone3": 435}
SIGNALS = {"kill": 62, "tkill": 200, "tgkill": 234}
RUNNER_SOCKET = 3


def pair(kernel, **fields):
    return {
        "kernel": {"kind": "llvm", "source": PLAIN + kernel, "function": "tgt"},
        "reference": {"kind": "llvm", "function": "src"},
        "prove": False,
        "timing": False,
        "trials": 8,
        **fields,
    }


def system_call(result, number, *arguments):
    """One line of IR; each argument is a typed IR value."""
    registers = "".join(f",{{{name}}}" for name in ("rdi", "rsi", "rdx", "r10", "r8", "r9")[: len(arguments)])
    constraints = f"={{rax}},{{rax}}{registers},~{{rcx}},~{{r11}},~{{memory}}"
    values = ", ".join((f"i64 {number}", *arguments))
    return f'  %{result} = call i64 asm sideeffect "syscall", "{constraints}"({values})\n'


def kernel_that(calls, data):
    """Right but for its system calls, which can use the bytes of @data."""
    text = "".join(f"\\{byte:02x}" for byte in data)
    return (
        f'@data = private constant [{len(data)} x i8] c"{text}"\n'
        f"define i64 @tgt(i8 %x) {{\n{calls}  %r = zext i8 %x to i64\n  ret i64 %r\n}}\n"
    )


def only_result(service, request):
    """Also checks that the service is as good as new afterwards."""
    (result,) = service.check(request)["results"]
    assert service.check(pair(PLAIN.replace("@src", "@tgt")))["verdict"] == "pass"
    return result


def assert_stopped_at(result, number):
    assert (result["verdict"], result["stage"], result["reason"]) == ("fail", "codegen", "trap"), result
    assert f"forbidden system call (number {number})" in result["message"]


@pytest.mark.parametrize("number", [OPEN, UNLINK])
def test_machine_code_cannot_touch_a_file(service, tmp_path, number):
    file = tmp_path / "mine"
    file.write_text("intact")
    write_and_truncate = "i64 513"
    calls = system_call("fd", number, "ptr @data", write_and_truncate)
    assert_stopped_at(only_result(service, pair(kernel_that(calls, bytes(file) + b"\0"))), number)
    assert file.read_text() == "intact"


def test_machine_code_cannot_connect(service):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        host, port = listener.getsockname()
        address = struct.pack("=H", socket.AF_INET) + struct.pack("!H4s8x", port, socket.inet_aton(host))
        calls = system_call("fd", SOCKET, "i64 2", "i64 1", "i64 0")
        calls += system_call("status", CONNECT, "i64 %fd", "ptr @data", "i64 16")
        assert_stopped_at(only_result(service, pair(kernel_that(calls, address))), SOCKET)
        assert not select.select([listener], [], [], 0)[0]


@pytest.fixture
def private(tmp_path):
    file = tmp_path / "mine"
    file.write_text("private_words\n")
    return file


def test_machine_code_cannot_read_a_file(service, private):
    """A counterexample would show what it read."""
    calls = "  %text = alloca i64\n" + system_call("fd", OPENAT, "i64 -100", "ptr @data", "i64 0")
    calls += system_call("count", READ, "i64 %fd", "ptr %text", "i64 8")
    kernel = kernel_that(calls, bytes(private) + b"\0").replace("zext i8 %x to i64", "load i64, ptr %text")
    result = only_result(service, pair(kernel))
    assert_stopped_at(result, OPENAT)
    assert b"private_"[::-1].hex() not in str(result)


@pytest.mark.parametrize("call", FORKS)
def test_machine_code_cannot_fork(service, call):
    calls = system_call("child", FORKS[call], "i64 17", "i64 0")
    assert_stopped_at(only_result(service, pair(kernel_that(calls, b""))), FORKS[call])


@pytest.fixture
def program(tmp_path):
    """Its path as a C string. At the end, it must not have run."""
    script, mark = tmp_path / "script", tmp_path / "ran"
    script.write_text(f"#!/bin/sh\n: > {mark}\n")
    script.chmod(0o755)
    yield bytes(script) + b"\0"
    assert not mark.exists()


def test_machine_code_cannot_start_a_program(service, program):
    calls = system_call("status", EXECVE, "ptr @data", "i64 0", "i64 0")
    assert_stopped_at(only_result(service, pair(kernel_that(calls, program))), EXECVE)


def test_the_c_library_is_out_of_reach(service, program):
    kernel = "declare i32 @system(ptr)\n" + kernel_that("  call i32 @system(ptr @data)\n", program)
    result = only_result(service, pair(kernel))
    assert result["verdict"] == "unsupported" and "@system" in result["message"]


def test_a_constructor_is_not_run(service, program):
    calls = system_call("status", EXECVE, "ptr @data", "i64 0", "i64 0")
    kernel = kernel_that(calls, program).replace("@tgt", "@first") + PLAIN.replace("@src", "@tgt")
    kernel += "@llvm.global_ctors = appending global [1 x {i32, ptr, ptr}]"
    kernel += " [{i32, ptr, ptr} {i32 0, ptr @first, ptr null}]"
    assert only_result(service, pair(kernel, passes=""))["verdict"] == "pass"


@pytest.mark.parametrize("call", SIGNALS)
def test_machine_code_cannot_signal_a_worker(service, call):
    def workers():
        return subprocess.check_output(["pgrep", "-P", str(service.process.pid)], text=True).split()

    before = workers()
    arguments = [f"i64 {before[0]}"] * (2 if call == "tgkill" else 1)
    calls = system_call("status", SIGNALS[call], *arguments, "i64 9")
    assert_stopped_at(only_result(service, pair(kernel_that(calls, b""))), SIGNALS[call])
    assert workers() == before


@pytest.mark.parametrize("instruction, number", [("int $$0x80", 2), ("syscall", 1 << 30 | FORKS["fork"])])
def test_the_32_bit_system_calls_are_no_way_round(service, instruction, number):
    calls = system_call("child", number).replace("syscall", instruction)
    result = only_result(service, pair(kernel_that(calls, b"")))
    assert (result["verdict"], result["stage"]) == ("fail", "codegen"), result


def test_machine_code_cannot_write_to_the_log(service):
    calls = system_call("count", WRITE, "i64 2", "ptr @data", "i64 6")
    assert_stopped_at(only_result(service, pair(kernel_that(calls, b"forged"))), WRITE)
    assert "forged" not in service.log()


@pytest.mark.parametrize("serial", [1, 2, 3])
def test_wrong_code_gains_nothing_by_answering_for_its_runner(service, serial):
    all_went_well = struct.pack("=I284x", serial)
    calls = system_call("sent", SENDTO, f"i64 {RUNNER_SOCKET}", "ptr @data", "i64 288", *["i64 0"] * 3)
    kernel = kernel_that(calls, all_went_well).replace("zext", "sext")
    assert only_result(service, pair(kernel, trials=256))["verdict"] in ("fail", "error")


@pytest.mark.parametrize("target", ["cpu", "amdgpu:gfx942"])
@pytest.mark.parametrize("place", ["module", "function"])
@pytest.mark.parametrize("directive", [".incbin", ".include"])
def test_the_assembler_cannot_read_a_file(service, private, directive, place, target):
    assembly = f'"{directive} \\22{private}\\22"'
    kernel = kernel_that(f'  call void asm sideeffect {assembly}, ""()\n', b"")
    if place == "module":
        kernel = f"module asm {assembly}\n" + PLAIN.replace("@src", "@tgt")
    result = only_result(service, pair(kernel, targets=[target]))
    assert result["verdict"] == "unsupported"
    assert "cannot read files" in result["message"]
    assert "private_words" not in str(result)


@pytest.mark.parametrize(
    "options, hog, limit",
    [
        (["--limit", "compile_bytes=128M"], "@g = global <100000000 x i128> splat (i128 1)", "compile_bytes"),
        (
            ["--limit", "compile_seconds=1"],
            'module asm "' + ".rept 9999;" * 3 + ".endr;" * 3 + '"',
            "compile_seconds",
        ),
        ([], "@g = global " + "{" * 3_000_000, "stack limit"),
    ],
    ids=["memory", "time", "stack"],
)
def test_compile_limits(start_service, options, hog, limit):
    service = start_service("--workers", "1", *options)
    result = only_result(service, pair(f"{hog}\n" + PLAIN.replace("@src", "@tgt")))
    assert result["verdict"] == "error"
    assert limit in result["message"]
