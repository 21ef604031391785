"""`make -j2` of this project builds the same program traced, and its figures are the kernel's."""
import os
import shutil

import pytest
from harness import ORDINARY, SOURCE, functions, held, need, sites
from soaking import Job

# GNU time reports the largest resident peak among the processes that were waited for.
MAKE = '"$0" -f %M -o largest make -j2 -C "$1"'


def test_same_program_and_true_figures(public):
    clock, tree = need("time"), public / "tree"
    source = shutil.copytree(SOURCE, public / "source", ignore=shutil.ignore_patterns(
        ".git", "build", "build-*", "autom4te.cache", "config.status"))
    built = {}
    for mode, user in [("alone", {}), ("default", {}), ("default", ORDINARY), ("heap", ORDINARY)]:
        tree.mkdir()
        tree.chmod(0o777)
        with Job(public, "alone", ["sh", "-c", 'cd "$0" && "$1" CFLAGS=-O1', tree,
                                   source / "configure"], user) as job:
            job.succeed()
        with Job(public, mode, ["sh", "-c", MAKE, clock, tree], user) as job:
            job.succeed(audited=True)
        built[mode, bool(user)] = (tree / "memwatch").read_bytes()
        shutil.rmtree(tree)
        if mode != "alone":
            assert_true_figures(job)
    assert [run for run, program in built.items() if program != built["alone", False]] == []


def assert_true_figures(job):
    report = job.report()
    assert job.compared
    peaks = [row["totals"]["rss"]["peak"] for row in report["processes"] if "rss" in row["totals"]]
    assert max(peaks) == pytest.approx(int(job.text("largest")) * 1024, rel=0.02)
    assert abs(held(report, "rss", "[unexplained]")) < 0.02 * report["totals"]["rss"]["peak"]
    assert any("toplev::main" in name and os.path.basename(frame["module"]) == "cc1"
               for site in sites(report, "rss") for name, frame in zip(functions(site), site["stack"]))
