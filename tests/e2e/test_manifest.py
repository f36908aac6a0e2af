"""What assay.json means, seen through `assay check`."""

import pytest
from command import Check

SAME = "define i8 @f(i8 %a) { ret i8 %a }"
ZERO = "define i8 @f(i8 %a) { ret i8 0 }"


def job(path, **fields):
    return {"kernel": {"kind": "llvm", "path": path}, **fields}


@pytest.fixture
def check(build, tmp_path):
    check = Check(build, tmp_path / "tree")
    for name in ("top.ll", "k/b.ll", "k/é a.ll", "k/.hidden.ll", "k/.old/c.ll", "../outside.ll"):
        check.write(name, SAME)
    check.write("k/deep/er/zero.ll", ZERO)
    return check


@pytest.mark.parametrize(
    "glob, files",
    [
        ("*.ll", ["top.ll"]),
        ("./k//*.ll", ["k/b.ll", "k/é a.ll"]),
        ("k/[a-c].l?", ["k/b.ll"]),
        ("**/*.ll", ["k/b.ll", "k/deep/er/zero.ll", "k/é a.ll", "top.ll"]),
        ("k/**/er/**", ["k/deep/er/zero.ll"]),
    ],
)
def test_a_glob_makes_a_job_for_each_file(check, glob, files):
    check.write("assay.json", {"jobs": [job(glob)]})
    assert [each["name"] for each in check.jobs()] == files


def test_names_and_references_from_another_folder(check, build):
    reference = {"kind": "llvm", "path": "top.ll"}
    jobs = [
        job("k/**/[bz]*.ll", name="same", reference=reference),
        {"kernel": {"kind": "llvm", "source": SAME}},
    ]
    check.write("assay.json", {"jobs": jobs})
    verdicts = Check(build, check.folder.parent).verdicts("tree/assay.json")
    assert verdicts == {"same: k/b.ll": "pass", "same: k/deep/er/zero.ll": "fail", "job 2": "pass"}


@pytest.mark.parametrize(
    "jobs, complaint",
    [
        ([], "/jobs: this array has 0 elements"),
        ([7], "/jobs/0: expected an object"),
        (
            [job("../outside.ll", name="x")],
            'job "x": /jobs/0/kernel/path: the path "../outside.ll" must stay',
        ),
        ([job("/top.ll")], "must stay inside"),
        ([job("k\\b.ll")], "with / between"),
        ([job("link.ll")], "leads out of the folder"),
        ([job("absent.ll")], "cannot read absent.ll: No such file"),
        ([job("k")], "cannot read k: Is a directory"),
        ([job("absent/*.ll")], "no file matches absent/*.ll"),
        ([job("latin.ll")], "latin.ll: the text is not UTF-8"),
        ([job("k.c")], "a path names LLVM IR"),
        ([job("big.ll")], "big.ll is over the limit source_bytes"),
        ([job("k/**"), job("top.ll")], "over the limit queued_jobs"),
        ([job("top.ll"), job("./top.ll")], "/jobs/1: an earlier job has the same name"),
        ([job("top.ll", trails=1)], 'job "top.ll": /jobs/0/trails: unknown field "trails"; did you mean'),
        ([job("top.ll", reference={"kind": "llvm", "path": "*.ll"})], "only a kernel's path may be a glob"),
        ([{"kernel": {"kind": "llvm", "path": "top.ll", "source": SAME}}], "not both"),
    ],
)
def test_a_fault_is_named(check, jobs, complaint):
    (check.folder / "link.ll").symlink_to("../outside.ll")
    for name, content in {"latin.ll": b"; \xe9", "k.c": "", "big.ll": ";" * 2000}.items():
        check.write(name, content)
    check.write("assay.json", {"jobs": jobs})
    [only] = check.jobs("--limit=source_bytes=1K", "--limit=queued_jobs=3")
    assert only["verdict"] == "invalid" and complaint in only["results"][0]["message"]
