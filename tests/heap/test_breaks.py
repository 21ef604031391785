"""With --sample a growing heap does not stop its thread, and is reported as if it had."""
import json
import platform
import sys

import pytest
from harness import facts, held, program, sites, trace

BREAKS = program("heap/breaks")
COUNT = 600
STEP_BYTES = 64 << 10


def account(*options, status=0):
    report, _ = trace("--sample", *options, status=status)
    rows = sorted(json.dumps([site[key] for key in ("stack", "peak", "end", "total", "count")])
                  for site in sites(report, "mapped", "brk"))
    assert rows
    return {"sites": rows, "calls": report["calls"]["mapped"]["functions"]["brk"],
            "unexplained": held(report, "mapped", "[unexplained]", "total"),
            "peak": report["totals"]["mapped"]["peak"],
            "findings": [finding["kind"] for finding in report["findings"] if "limit" in finding["kind"]]}


@pytest.mark.parametrize("scene, status", [("steadily", 0), ("slowly", 0), ("up-and-down", 0), ("to-the-limit", 0),
                                           ("in-company", 0), ("until-killed", 137), ("until-an-exec", 0),
                                           ("also-by-itself", 0)])
def test_the_report_is_that_of_stopping_at_each_call(scene, status):
    command = ["--", BREAKS, scene, COUNT]
    assert account(*command, status=status) == account("--exact", *command, status=status)


def test_a_signal_just_after_a_call_adds_nothing():
    report, _ = trace("--sample", "--", BREAKS, "interrupted", COUNT)
    assert held(report, "brk", "grow", "total") == report["totals"]["brk"]["total"] == 10 * COUNT * STEP_BYTES
    assert not sites(report, "mapped", "[unexplained]")


def test_also_at_a_limit_on_depth():
    command = ["--depth", 3, "--", BREAKS, "steadily", COUNT]
    assert account(*command)["sites"] == account("--exact", *command)["sites"]


def test_with_the_frames_of_python():
    script = "def fill():\n    return [bytes(2000) for _ in range(20000)]\nfill()"
    report, _ = trace("--sample", "--", sys.executable, "-c", script)
    assert held(report, "mapped", "fill") == pytest.approx(2000 * 20000, rel=0.1)


@pytest.mark.skipif(platform.machine() != "x86_64", reason="only there do such calls pass")
def test_the_thread_does_not_wait():
    def waits(*options):
        report, done = trace("--sample", *options, "--", BREAKS, "steadily", COUNT)
        assert held(report, "mapped", "grow") == COUNT * STEP_BYTES
        return facts(done.stdout)["waits"]

    assert waits() < COUNT / 2 and waits("--exact") > COUNT
