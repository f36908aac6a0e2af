"""The examples of the `loops` kind beside the same loops in C, under clang -O3 with and without Polly.

All three objects are linked into one driver, take turns on the same data, and must give the same bits.
Polly needs half a minute for a product with run-time sizes, so the C is compiled for each size. Assay's code
takes any size.
"""

import json
import math
import statistics
import subprocess

from harness import ROOT
from measure import FRESH, finish, llvm_tool, report, scratch, serving, timed_job

PRODUCT = "FOR(i, 0, M) FOR(j, 0, N) FOR(k, 0, K) C[i][j] += A[i][k] * B%s;"
THREE = "FOR(i, 1, N - 1) {0}[i] = 0.33333f * ({1}[i - 1] + {1}[i] + {1}[i + 1]);"
STAR = """FOR(i, 1, N - 1) FOR(j, 1, N - 1)
    {0}[i][j] = 0.2f * ({1}[i][j] + {1}[i][j - 1] + {1}[i][j + 1] + {1}[i + 1][j] + {1}[i - 1][j]);"""

# Each has its C, and its sizes: powers of two, and not.
EXAMPLES = {
    "gemm": (PRODUCT % "[k][j]", [1024] * 3, [1000, 1100, 900]),
    "transposed": (PRODUCT % "[j][k]", [1024] * 3, [1000, 1100, 900]),
    "chain": (
        """FOR(i, 0, M) FOR(j, 0, N) { T[i][j] = 0; FOR(k, 0, K) T[i][j] += A[i][k] * B[k][j]; }
           FOR(i, 0, M) FOR(j, 0, L) FOR(k, 0, N) D[i][j] += T[i][k] * C[k][j];""",
        [512] * 4,
        [500, 550, 450, 600],
    ),
    "solve": (
        "FOR(i, 0, N) FOR(j, 0, M) { FOR(k, 0, i) X[i][j] -= L[i][k] * X[k][j]; X[i][j] /= L[i][i]; }",
        [1024, 1024],
        [1000, 900],
    ),
    "convolution": (
        """FOR(i, 0, H) FOR(j, 0, W) FOR(p, 0, K) FOR(q, 0, K)
               out[i][j] += image[i + p][j + q] * weights[p][q];""",
        [1024, 1024, 8],
        [1000, 1100, 5],
        [1024, 1024, 3],
        [1080, 1920, 3],
    ),
    "jacobi1d": (
        f"FOR(t, 0, T) {{ {THREE.format(*'BA')} {THREE.format(*'AB')} }}",
        [128, 1 << 20],
        [100, 1_000_000],
    ),
    "jacobi2d": (f"FOR(t, 0, T) {{ {STAR.format(*'BA')} {STAR.format(*'AB')} }}", [64, 1024], [100, 1000]),
}

DRIVER = r"""
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
void loops(), plain(), polly();
static const long counts[] = {COUNTS}, diagonals[] = {DIAGONALS};
enum { ARRAYS = sizeof counts / sizeof *counts };
int main(void) {
    void (*const functions[])() = {loops, plain, polly};
    float *a[ARRAYS], *first[ARRAYS];
    double best[] = {1e9, 1e9, 1e9}, spent[3] = {0};
    for (int i = 0; i < ARRAYS; i++) {
        a[i] = (float *)aligned_alloc(4096, (counts[i] / 1024 + 3) * 4096) + 112 * i;
        first[i] = malloc(4 * counts[i]);
    }
    for (int round = 0; round < 15; round++)
        for (int f = 0; f < 3; f++) {
            if (spent[f] > 1)
                continue;
            for (int i = 0; i < ARRAYS; i++)
                for (unsigned e = 0; e < counts[i]; e++)
                    a[i][e] = 0.5f + ((e + i) * 2654435761u >> 22) / 1024.f;
            for (int i = 0; i < ARRAYS; i++)
                for (long e = 0; diagonals[i] && e < counts[i]; e += diagonals[i] + 1)
                    a[i][e] += diagonals[i];
            clock_t start = clock();
            functions[f](ARGUMENTS);
            double seconds = (double)(clock() - start) / CLOCKS_PER_SEC;
            spent[f] += seconds;
            best[f] = seconds < best[f] ? seconds : best[f];
            for (int i = 0; i < ARRAYS; i++)
                if (f == 0)
                    memcpy(first[i], a[i], 4 * counts[i]);
                else if (memcmp(first[i], a[i], 4 * counts[i]))
                    return fputs("the results differ\n", stderr), 1;
        }
    printf("%g %g %g\n", best[0], best[1], best[2]);
}
"""


def clang(*arguments):
    subprocess.run(
        [llvm_tool("clang"), "-O3", "-march=native", "-ffp-contract=off", "-w", *arguments], check=True
    )


def race(folder, kernel, body, sizes):
    """The least processor time of Assay's object, of clang's and of Polly's."""
    shapes = {
        name: [eval(extent, dict(sizes)) for extent in array["shape"]]
        for name, array in kernel["arrays"].items()
    }
    parameters = [f"long unused{i}" for i in range(len(sizes))] + [
        f"float {name}[restrict {']['.join(map(str, shape))}]" for name, shape in shapes.items()
    ]
    (folder / "peer.c").write_text(
        "#define FOR(i, from, to) for (long i = from; i < to; i++)\n"
        + "".join(f"#define {name} {size}\n" for name, size in sizes.items())
        + f"void NAME({', '.join(parameters)}) {{ {body} }}\n"
    )
    for name, options in ("plain", []), ("polly", ["-mllvm", "-polly"]):
        clang(*options, f"-DNAME={name}", "-c", folder / "peer.c", "-o", folder / f"{name}.o")
    arguments = [f"{size}L" for size in sizes.values()] + [f"a[{i}]" for i in range(len(shapes))]
    (folder / "driver.c").write_text(DRIVER)
    clang(
        "-std=gnu11",
        "-no-pie",
        f"-DCOUNTS={','.join(str(math.prod(shape)) for shape in shapes.values())}",
        # A heavy diagonal keeps the solution of a triangular system finite.
        f"-DDIAGONALS={','.join(str(shape[0] if name == 'L' else 0) for name, shape in shapes.items())}",
        f"-DARGUMENTS={','.join(arguments)}",
        *(folder / name for name in ("driver.c", "kernel.o", "plain.o", "polly.o")),
        f"-o{folder}/driver",
    )
    return map(float, subprocess.run([folder / "driver"], check=True, stdout=subprocess.PIPE).stdout.split())


def main():
    over_polly, compile_seconds = [], {}
    with serving(*FRESH) as service, scratch() as folder:
        for name, (body, *size_sets) in EXAMPLES.items():
            request = json.loads((ROOT / f"examples/loops/{name}.json").read_text())
            for values in size_sets:
                sizes = dict(zip(request["kernel"]["params"], values))
                _, job = timed_job(service, {**request, "trials": 64, "timing": {"args": sizes}})
                [result] = job["results"]
                (folder / "kernel.o").write_bytes(service.artifact(job, "cpu", "kernel.o"))
                own, plain, polly = race(folder, request["kernel"], body, sizes)
                title = f"{name} at {' x '.join(map(str, values))}"
                detail = f"Assay {own * 1e3:.2f} ms ({result['info']['plan']}), "
                detail += f"clang {plain * 1e3:.2f} ms, Polly {polly * 1e3:.2f} ms"
                report(f"{title}, over the better peer", min(plain, polly) / own, detail, at_least=1)
                if name == "gemm" and values[0] == 1024:
                    report(f"{title}, over Polly", polly / own, detail, at_least=2)
                over_polly.append(polly / own)
                compile_seconds[title] = result["spent_ms"]["compile"] / 1000
    report(
        "over Polly, geometric mean",
        statistics.geometric_mean(over_polly),
        f"{len(over_polly)} runs",
        at_least=2,
    )
    slowest = max(compile_seconds, key=compile_seconds.get)
    report(
        "slowest compilation with its tuning, over 2 s",
        compile_seconds[slowest] / 2,
        f"{slowest}: {compile_seconds[slowest]:.2f} s",
        at_most=1,
    )
    finish()


if __name__ == "__main__":
    main()
