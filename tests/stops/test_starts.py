"""A process's start takes few stops, and has the figures that a stop at every edge would give."""
import shutil

import pytest

from harness import MEMWATCH, facts, held, program, run, sites, trace

STARTS = program("stops/starts")
NOT_LOADED = 127


@pytest.fixture
def waits(tmp_path):
    """Runs a copy: the build may be on a network file system, whose waits would count as stops."""
    local = shutil.copy(STARTS, tmp_path)
    return lambda how, *options: facts(trace(*options, "--", local, how)[1].stdout)["waits"]


def figures(report, metric):
    return sorted((str(site["stack"]), site["count"], site["total"]) for site in sites(report, metric))


def test_a_forks_agent_takes_two_stops(waits):
    assert waits("fork", "--heap") - waits("fork") == 2


def test_the_injected_calls_of_an_inner_memwatch_are_seen():
    report, _ = trace("--", MEMWATCH, "--heap", "--", STARTS, "exec")
    assert held(report, "mapped", "[unexplained]", "total") == 0


def test_writable_segments_stop_again_only_where_they_may_fail(waits):
    assert 1 <= waits("limited") - waits("exec") <= 3


@pytest.mark.parametrize("metric", ["mapped", "writable"])
def test_segments_have_the_sites_that_a_stop_at_their_exit_gives(metric):
    quick, exact = (trace(*options, "--", STARTS, "exec")[0] for options in ([], ["--exact"]))
    assert figures(quick, metric) == figures(exact, metric)
    for field in ("peak", "end", "total", "estimate"):
        assert quick["totals"][metric][field] == exact["totals"][metric][field]


def test_a_segment_that_is_refused_is_a_finding():
    def limited(kib):
        return ["sh", "-c", f"ulimit -d {kib}; exec {STARTS}"]

    refusing = [kib for kib in range(8, 400, 4) if "zero-fill" in run(*limited(kib)).stderr]
    assert refusing, "no limit stopped the loader at a library's zeros"
    report, _ = trace("--", *limited(refusing[len(refusing) // 2]), status=NOT_LOADED)
    assert any("ulimit -d" in finding["text"] for finding in report["findings"])
