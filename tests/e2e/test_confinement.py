"""Submitted code reaches no file and no socket, and cannot take the service down."""

import select
import socket
import struct

import pytest

PLAIN = "define i64 @src(i8 %x) {\n  %r = zext i8 %x to i64\n  ret i64 %r\n}\n"
OPEN, SOCKET, CONNECT, UNLINK = 2, 41, 42, 87


def pair(kernel, **fields):
    return {
        "kernel": {"kind": "llvm", "source": PLAIN + kernel, "function": "tgt"},
        "reference": {"kind": "llvm", "function": "src"},
        **fields,
    }


def system_call(result, number, *arguments):
    """One line of IR; each argument is a typed IR value."""
    registers = "".join(f",{{{name}}}" for name in ("rdi", "rsi", "rdx")[: len(arguments)])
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


@pytest.mark.parametrize("directive", [".incbin", ".include"])
def test_the_assembler_cannot_read_a_file(service, tmp_path, directive):
    file = tmp_path / "mine"
    file.write_text("private_words\n")
    kernel = f'module asm "{directive} \\22{file}\\22"\n' + PLAIN.replace("@src", "@tgt")
    result = only_result(service, pair(kernel))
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
