"""`make -j2` of this project builds the same program traced, and its figures are the kernel's."""
import shutil
import tempfile
from pathlib import Path

import pytest
from harness import ORDINARY, SOURCE, functions, held, need, sites
from soaking import Job

CONFIGURE = 'cd "$0" && ../source/configure CFLAGS=-O0'
# GNU time reports the largest resident peak among the processes that were waited for.
MAKE = '"$0" -f %M -o largest make -j2 -C "$1"'


@pytest.fixture(scope="module")
def tree():
    """Every build is made in the same place, so that its paths are the same."""
    with tempfile.TemporaryDirectory() as name:
        Path(name).chmod(0o755)
        shutil.copytree(SOURCE, Path(name) / "source", ignore=shutil.ignore_patterns(
            ".git", "build", "build-*", "autom4te.cache", "config.status"))
        yield Path(name) / "tree"


def build(tree, public, mode, user=None):
    shutil.rmtree(tree, ignore_errors=True)
    tree.mkdir()
    tree.chmod(0o777)
    with Job(public, "alone", ["sh", "-c", CONFIGURE, tree], user) as job:
        job.succeed()
    with Job(public, mode, ["sh", "-c", MAKE, need("time"), tree], user) as job:
        job.succeed(audited=True)
    return job, (tree / "memwatch").read_bytes()


@pytest.fixture(scope="module")
def built_alone(tree):
    return build(tree, tree.parent, "alone")[1]


@pytest.mark.parametrize("mode, user", [("default", {}), ("default", ORDINARY), ("heap", ORDINARY)],
                         ids=["self", "ordinary", "heap"])
def test_same_program_and_true_figures(mode, user, tree, built_alone, public):
    job, built = build(tree, public, mode, user)
    assert built == built_alone
    report = job.report()
    assert job.compared
    peaks = [row["totals"]["rss"]["peak"] for row in report["processes"] if "rss" in row["totals"]]
    assert max(peaks) == pytest.approx(int(job.text("largest")) * 1024, rel=0.02)
    assert abs(held(report, "rss", "[unexplained]")) < 0.02 * report["totals"]["rss"]["peak"]
    assert mode == "heap" or any(name.startswith("toplev::main")
                                 for site in sites(report, "rss") for name in functions(site))
