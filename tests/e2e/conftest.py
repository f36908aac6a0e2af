import collections
import contextlib
import itertools
import os
from pathlib import Path

import pytest
from harness import ROOT, Service
from oracle_pipe import Oracle
from kernels import alone
from stand_in import StandIn


def pytest_collection_modifyitems(config, items):
    """ASSAY_EVERY=N keeps every Nth case of each test, from its first, so that CI has time for all builds."""
    every, seen = int(os.environ.get("ASSAY_EVERY", "1")), collections.defaultdict(itertools.count)
    is_kept = [next(seen[item.function]) % every == 0 or item.path.name == "test_unit.py" for item in items]
    config.hook.pytest_deselected(items=[item for item, kept in zip(items, is_kept) if not kept])
    items[:] = itertools.compress(items, is_kept)


@pytest.fixture(scope="session")
def build():
    """The folder that holds the programs under test."""
    return Path(os.environ.get("ASSAY_BUILD", ROOT / "build")).resolve()


@pytest.fixture(scope="session")
def sanitized(build):
    return b"__asan_init" in (build / "assay-launcher").read_bytes()


@pytest.fixture(scope="session")
def service(build, tmp_path_factory):
    """The real service with real workers: `service.check(request)` returns the finished job."""
    with Service(
        build / "assay", tmp_path_factory.mktemp("service") / "assay.db", "--workers", "2"
    ) as started:
        yield started


@pytest.fixture(scope="session")
def llvm(service):
    """The major version that the workers use."""
    return int(service.check(alone("i8 @(i8 %a)", "ret i8 %a"))["llvm"].split(".")[0])


@pytest.fixture
def start_service(build, tmp_path):
    """Starts a real service with options of its own: `start_service("--limit", "job_seconds=1")`."""
    with contextlib.ExitStack() as stack:
        yield lambda *options: stack.enter_context(Service(build / "assay", tmp_path / "assay.db", *options))


@pytest.fixture
def stand_in(build, tmp_path):
    """The real daemon with a scripted worker: `stand_in.serve(OPTIONS)` starts it."""
    with StandIn(build, tmp_path) as setup:
        yield setup


@pytest.fixture(scope="module")
def scripted(build, tmp_path_factory):
    """One daemon with a scripted worker, shared by a module's tests."""
    with StandIn(build, tmp_path_factory.mktemp("scripted")) as setup:
        yield setup.serve()


@pytest.fixture(scope="module")
def oracle(build):
    """The oracle without the service around it."""
    with contextlib.closing(Oracle(build)) as started:
        yield started
