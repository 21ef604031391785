"""The filter lets a small mprotect that adds write access pass. The bytes must not show it."""
import json
from pathlib import Path

import pytest

from harness import MEMWATCH, facts, held, load, memwatch, program, run, trace

OPENER = program("stops/opener")
MOST_MAPPINGS = int(Path("/proc/sys/vm/max_map_count").read_text())
ENDINGS = ["munmap", "elsewhere", "mprotect", "fixed", "mremap", "exec", "exit"]


@pytest.fixture(params=[[], [OPENER, "without-query"]], ids=["this-kernel", "no-query"])
def watch(request, tmp_path):
    def watch(*scenario, options=()):
        done = run(*request.param, MEMWATCH, *options, "-o", tmp_path / "r.json", "--", OPENER, *scenario)
        assert done.returncode == 0, done.stderr
        return load(tmp_path / "r.json"), facts(done.stdout)
    return watch


@pytest.mark.parametrize("kind, ending", [
    *((kind, ending) for kind in ("private", "shared") for ending in ENDINGS),
    ("code", "mprotect"), ("file", "elsewhere"), ("file", "munmap")])
def test_the_peak_is_taken_before_whatever_lowers_it(watch, kind, ending):
    report, truth = watch("lower", kind, ending)
    writable = report["totals"]["writable"]
    assert (writable["peak"], writable["estimate"]) == (truth["peak"], False)
    assert held(report, "writable", "reserve") == truth["opened"]
    assert held(report, "writable", "reserve", "total") == truth["opened"]
    assert ending == "exec" or writable["end"] == truth["end"]


@pytest.mark.parametrize("kind", ["private", "shared"])
def test_a_copy_inherits_the_pages_and_does_not_open_them_again(watch, kind):
    report, truth = watch("fork", kind)
    assert held(report, "writable", "reserve") == 2 * truth["opened"]
    assert held(report, "writable", "reserve", "total") == truth["opened"]


@pytest.mark.parametrize("kind", ["private", "shared"])
def test_a_peak_that_another_process_ends_is_exact_or_marked(watch, kind):
    report, truth = watch("two", kind)
    writable = report["totals"]["writable"]
    assert writable["peak"] == truth["peak"] or (writable["estimate"] and writable["peak"] < truth["peak"])


@pytest.mark.parametrize("how, end, total", [("protected", 0, 1), ("reopened", 1, 2), ("refused", 1, 1)])
def test_data_that_is_made_read_only_has_the_kernels_bytes(watch, how, end, total):
    report, truth = watch("data", how)
    writable = report["totals"]["writable"]
    assert (writable["end"], writable["estimate"]) == (truth["end"], False)
    assert held(report, "writable", "map_data", "end") == end * truth["page"]
    assert held(report, "writable", "map_data", "total") == total * truth["page"]


def test_thread_arenas_have_the_bytes_that_a_stop_at_each_call_gives(watch):
    (passed, truth), (stopped, _) = watch("arenas"), watch("arenas", options=["--exact"])
    assert passed["totals"]["writable"]["end"] == truth["end"]
    assert held(passed, "writable", "[malloc arenas]", "end") > truth["asked"]
    for metric in ("writable", "mapped"):
        assert held(passed, metric, "[malloc arenas]", "end") == held(stopped, metric, "[malloc arenas]", "end")


@pytest.mark.parametrize("options", [[], ["--exact"], ["--log", "/dev/null"], ["--no-seccomp"]], ids=str)
def test_the_count_is_whole_or_marked_as_a_lower_bound(options):
    report, done = trace(*options, "--", OPENER, "lower", "private", "exit")
    calls = report["calls"]["mapped"]
    assert (calls["functions"]["mprotect"] >= facts(done.stdout)["calls"]) == bool(options)
    assert calls["lower_bounds"] == ([] if options else ["mprotect"])


def test_the_mark_is_in_the_summary_and_in_a_replay(tmp_path):
    done = memwatch("-f", "histogram", "--metric", "mapped", "--record", tmp_path / "run", "--",
                    OPENER, "lower", "private", "exit")
    (line,) = (line for line in done.stderr.splitlines() if line.startswith("  mprotect"))
    assert "at least" in line
    replayed = json.loads(memwatch("report", "-f", "json", tmp_path / "run").stdout)
    assert replayed["calls"]["mapped"]["lower_bounds"] == ["mprotect"]


def test_unseen_calls_that_reach_the_limit_on_mappings_are_found_out():
    if MOST_MAPPINGS > 1 << 21:
        pytest.skip("vm.max_map_count is out of reach")
    report, _ = trace("--", OPENER, "checkerboard", MOST_MAPPINGS, status=1)
    assert any("vm.max_map_count" in finding["text"] for finding in report["findings"])
