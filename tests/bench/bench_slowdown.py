"""How often equally fast code is flagged as slower, and how often code that is up to 15% slower is not."""

import random

from kernels import alone, buffer, loop
from measure import finish, report, serving, timed_job


def chain(first, links, constants):
    """Each link waits for the one before it, so the time follows their number."""
    lines, last = [], first
    for i in range(links):
        lines.append(
            f"%m{i} = mul i32 {last}, {last}; %x{i} = xor i32 %m{i}, {constants.getrandbits(30) + 256}"
        )
        last = f"%x{i}"
    return "; ".join(lines), last


def kernel(with_buffer, links, constants):
    if not with_buffer:
        body, last = chain("%a", 5 * links, constants)
        return alone("i32 @(i32 %a)", f"{body}; ret i32 {last}")
    body, last = chain("%s", links, constants)
    load = "%q = getelementptr i32, ptr %p, i32 %i; %v = load i32, ptr %q"
    args = {"p": buffer("i32", "n"), "n": {"range": [0, 256]}}
    return alone("i32 @(ptr %p, i32 %n)", loop(f"{load}; {body}; %t = add i32 {last}, %v"), args=args)


def comparisons(service, count, links_after):
    """Other constants give other code of the same speed."""
    constants, found = random.Random(links_after), []
    for number in range(count):
        for commit, links in (("a", 40), ("b", links_after)):
            fields = {"name": f"{links_after}-{number}", "commit": commit * 40, "timing": {}, "trials": 256}
            _, job = timed_job(service, {**kernel(number % 2, links, constants), **fields})
        found.append(job["results"][0]["timing"]["comparison"])
    ratios = sorted(comparison["ratio"] for comparison in found)
    detail = f"ratios from {ratios[0]:.3f} to {ratios[-1]:.3f}, median {ratios[count // 2]:.3f}"
    return sum(comparison["slower"] for comparison in found), detail


with serving("--workers", "1") as service:
    alerts, detail = comparisons(service, 200, 40)
    report("alerts in 200 comparisons of equally fast code", alerts, detail, at_most=2)
    alerts, detail = comparisons(service, 40, 45)
    report("alerts in each 20 comparisons of code with 12.5% more to do", alerts / 2, detail, at_least=19)
finish()
