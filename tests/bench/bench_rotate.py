"""Rotate-and-reduce kernels: the rotations that the split saves, rolled code's size, and a large matvec."""

from measure import FRESH, finish, medians, report, serving, timed_job

SIDE = 4096
ROLLED = {
    "log-step": lambda steps: {"kind": "rotate_reduce", "slots": SIDE, "steps": steps},
    "baby-giant": lambda steps: {"kind": "rotate_reduce", "slots": SIDE, "steps": steps, "plaintexts": True},
    "matvec": lambda steps: {"kind": "matvec", "rows": steps, "cols": steps},
}


def window(side, width):
    reach = range(-(side // 2), side // 2 + 1)
    return [row * width + col for row in reach for col in reach]


# Each with its side, and the diagonals that are not zero.
SPARSE = {
    "tridiagonal": (SIDE, range(-1, 2)),
    "band of 33": (SIDE, range(-16, 17)),
    "band of 257": (SIDE, range(-128, 129)),
    "upper band of 64": (SIDE, range(64)),
    "3x3 convolution of a 32x32 image": (1024, window(3, 32)),
    "5x5 convolution of a 64x64 image": (SIDE, window(5, 64)),
    "3x3 convolution of a 128x32 image": (SIDE, window(3, 32)),
    "5x5 convolution of a 28x28 image": (784, window(5, 28)),
}


def compiled(service, kernel):
    job = service.check({"kernel": {"type": "i32", **kernel}, "trials": 0})
    return job, job["results"][0]


def savings(service):
    for name, (side, kept) in SPARSE.items():
        zeros = sorted(set(range(side)) - {diagonal % side for diagonal in kept})
        kernel = {"kind": "matvec", "rows": side, "cols": side, "zero_diagonals": zeros, "unroll": False}
        info = compiled(service, kernel)[1]["info"]
        ours, usual = info["rotations"], info["split"]["square_root_rotations"]
        report(
            f"{name}, rotations over the square-root split's",
            ours / usual,
            f"{ours} against {usual}",
            at_most=1,
        )


def rolled_code(service):
    for name, make in ROLLED.items():
        kernels = [{**make(steps), "unroll": False} for steps in (16, SIDE)]
        small, large = (len(service.artifact(compiled(service, k)[0], "cpu", "kernel.o")) for k in kernels)
        report(
            f"rolled {name}, object at 4,096 steps over 16",
            large / small,
            f"{large} against {small} bytes",
            at_most=1.5,
        )
        quick, slow = medians(
            9, *(lambda _, k=k: compiled(service, k)[1]["spent_ms"]["compile"] for k in kernels)
        )
        report(
            f"rolled {name}, compile time at 4,096 steps over 16",
            slow / quick,
            f"{slow:.1f} against {quick:.1f} ms",
            at_most=1.5,
        )


def plain_pass(service):
    kernel = {"kind": "reduce", "op": "add", "inputs": {"a": "i32"}, "body": "a"}
    request = {"kernel": kernel, "trials": 16, "timing": {"args": {"n": SIDE * SIDE}}}
    return timed_job(service, request)[1]["results"][0]["timing"]["median_ns"]


def large_matvec(service):
    kernels = {
        "matvec": ROLLED["matvec"](SIDE),
        "rolled matvec": {**ROLLED["matvec"](SIDE), "unroll": False},
        "baby-giant": ROLLED["baby-giant"](SIDE),
    }
    for name, kernel in kernels.items():
        seconds, job = timed_job(service, {"kernel": {"type": "i32", **kernel}})
        [result] = job["results"]
        [plain] = medians(3, lambda _: plain_pass(service))
        ours = result["timing"]["median_ns"]
        report(
            f"4,096 by 4,096 {name}, job over the time limit",
            seconds / 120,
            f"{seconds:.0f} s; {result['message']}",
            at_most=1,
        )
        detail = f"{4 * SIDE * SIDE / ours:.1f} against {4 * SIDE * SIDE / plain:.1f} GB/s"
        report(
            f"4,096 by 4,096 {name}, rate over a plain sum of its bytes", plain / ours, detail, at_least=0.8
        )


with serving("--workers", "1", *FRESH) as service:
    savings(service)
    rolled_code(service)
    large_matvec(service)
finish()
