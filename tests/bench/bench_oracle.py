"""The reference's instructions times inputs, over a whole job's time, beside `lli -force-interpreter`."""

from generated import BUFFER_ELEMENTS, buffer_loop, mixing, request, straight_line
from measure import finish, interpreter_rate, medians, report, serving, timed_job


def job_rate(service, source, instructions, **fields):
    seconds, job = timed_job(service, request(source, **fields))
    result = job["results"][0]
    counted, reported = instructions * result["trials"]["compared"], result["info"]["reference_instructions"]
    assert counted == reported, f"the job reports {reported} instructions, but its inputs take {counted}"
    return counted / seconds


def compare(service, what, kernel, setup, call, goal, trials):
    """`kernel(seed)` gives source, instructions and perhaps args. The goal is for a job of `trials` inputs;
    a job of the default size, where compiling counts for more, is shown too."""

    def ours(seed, **fields):
        source, instructions, *args = kernel(seed)
        return job_rate(service, source, instructions, args=args[0] if args else {}, **fields)

    def lli(seed):
        """It slows down as a function grows, so it gets the better of this kernel and a tight loop."""
        source, instructions, *_ = kernel(seed)
        tight = interpreter_rate("", "", mixing(8, seed, "%i", "%i"), 8)
        return max(tight, interpreter_rate(source, setup, call, instructions))

    large, usual, theirs = medians(3, lambda seed: ours(seed, trials=trials), ours, lli)
    for size, rate, at_least in ((f"{trials} inputs", large, goal), ("the default inputs", usual, None)):
        detail = f"{rate / 1e6:.0f} M/s against {theirs / 1e6:.1f} M/s, {kernel(0)[1]} instructions an input"
        report(f"{what}, {size}, over lli", rate / theirs, detail, at_least=at_least)


BUFFERS = f"%out = alloca i32, i32 {BUFFER_ELEMENTS}\n%in = alloca i32, i32 {BUFFER_ELEMENTS}"

with serving("--workers", "1") as service:
    call = "call i32 @f(i32 %i, i32 %i)"
    compare(service, "straight-line code", lambda seed: straight_line(256, seed), "", call, 40, 1 << 22)
    compare(
        service, "a loop over buffers", buffer_loop, BUFFERS, "call void @f(ptr %out, ptr %in)", 10, 1 << 14
    )
finish()
