"""The metric `custom` equals the program's own count."""
import os

import pytest

from harness import facts, functions, held, memwatch, sites, trace, warning_kinds
from named import (FAULTS, PIPES, POOL, assert_exact, attached, count_of, custom, probes, said,
                   tell)

WRAPPERS = ("--alloc", "pool_get_array@size=count*each", "--alloc", "pool_get_[tdc]*@size=size",
            "--free", "pool_put_tagged@ptr=block")
ARENAS = ("--alloc", "arena_get@size=size,arena=arena", "--reset", "arena_clear@arena=arg1")


def test_peak_end_total_and_sites():
    report, done = trace(*POOL, custom("pool.O2"), "plain")
    assert_exact(report, done.stdout)
    [leak] = sites(report, "custom", "leak")
    assert (leak["end"], leak["count"]) == (12345, 1)
    assert functions(leak)[:2] == ["pool_get", "leak"] and "main" in functions(leak)


def test_heap_and_custom_in_one_run():
    report, done = trace("--heap", *POOL, custom("pool.O2"), "plain")
    assert_exact(report, done.stdout)
    for moment in ("end", "total"):
        assert held(report, "heap", "churn", moment) == held(report, "custom", "churn", moment)
    assert held(report, "heap", "leak", "end") == 12345


def test_nested_calls_count_once_and_other_blocks_within_count_too():
    report, done = trace(*POOL, *WRAPPERS, custom("pool.O2"), "nested")
    assert_exact(report, done.stdout)


@pytest.mark.parametrize("options", [POOL, ()], ids=["with its parts named", "alone"])
def test_realloc(options):
    report, done = trace(*options, "--realloc", "pool_resize@ptr=block,size=size",
                         custom("pool.O2"), "resize")
    own, unseen = facts(done.stdout), 0 if options else 5
    assert {at: report["totals"]["custom"][at] + unseen for at in ("peak", "end", "total")} == {
        at: own[at] for at in ("peak", "end", "total")}
    assert [warning["count"] for warning in report["warnings"] if warning["kind"] in FAULTS] == [1, 1]
    assert warning_kinds(report) & FAULTS == {"failed-allocation"}


def test_threads_free_each_other_s_blocks():
    report, done = trace(*POOL, *WRAPPERS, custom("pool.O2"), "threads")
    assert_exact(report, done.stdout)


def test_a_child_s_blocks_are_its_own():
    report, done = trace(*POOL, custom("pool.O2"), "forks")
    assert_exact(report, done.stdout, ("end", "total"))
    assert [process["totals"]["custom"]["total"] for process in report["processes"]] == [1000, 77]


def test_faults_are_reported():
    report, _ = trace(*POOL, "--free", "pool_forget@ptr=block", custom("pool.O2"), "faults")
    assert warning_kinds(report) & FAULTS == {"failed-allocation", "unknown-free", "double-free"}
    assert report["totals"]["custom"]["total"] == 8


def test_a_free_that_calls_itself_is_no_fault():
    report, _ = trace(*POOL[:2], "--free", "pool_forget_deep@ptr=block", custom("pool.O2"), "recursive-frees")
    assert not warning_kinds(report) & FAULTS
    assert [report["totals"]["custom"][at] for at in ("peak", "end")] == [8, 0]


def test_a_reset_releases_the_arenas_under_it():
    report, done = trace(*ARENAS, "--arena", "arena_new@parent=parent", custom("arenas.O2"))
    assert_exact(report, done.stdout)


def test_a_reset_of_everything():
    report, done = trace("--alloc", "arena_get@size=arg2", "--reset", "arena_clear",
                         custom("arenas.O2"), "all")
    assert_exact(report, done.stdout)


def test_without_a_free_function_there_is_only_a_total():
    report, done = trace(*POOL[:2], custom("pool.O2"), "plain")
    assert_exact(report, done.stdout, ("total",))
    assert not {"peak", "end"} & report["totals"]["custom"].keys()


@pytest.mark.parametrize("mode", ["plain", "threads"])
def test_sampling_is_close_and_says_that_it_estimates(mode):
    # 20 MB in samples of 2 kB has a standard error of 1%.
    report, done = trace("--sample=2k", *POOL, *WRAPPERS, custom("pool.O2"), mode)
    totals, own = report["totals"]["custom"], facts(done.stdout)
    assert totals["estimate"]
    assert totals["total"] == pytest.approx(own["total"], rel=0.07)
    assert totals["end"] == pytest.approx(own["end"], rel=0.4)
    assert not warning_kinds(report) & FAULTS


def test_a_budget():
    assert memwatch(*POOL, "--max", "custom@end=12k", custom("pool.O2"), "plain").returncode == 123
    assert memwatch(*POOL, "--max", "custom@end=2M", custom("pool.O2"), "plain").returncode == 0


def test_a_library_that_is_loaded_later_and_again():
    report, done = trace("--alloc", "plugin_get@size=size", custom("pool.O2"), "plugin",
                         env={**os.environ, "PLUGIN": str(custom("plugin.so"))})
    assert_exact(report, done.stdout, ("total",))
    assert "1 function in plugin.so" in said(report, "matched")


def test_a_probe_brings_the_agent_only_where_it_matches():
    env = {**os.environ, "PLUGIN": str(custom("plugin.so"))}
    report, _ = trace("--probe", "plugin_get", custom("pool.O2"), "plugin", env=env)
    assert probes(report)["plugin_get"][0] == 4 and sites(report, "mapped", "[memwatch]")
    report, _ = trace("--probe", "?plugin_get", custom("pool.O2"), "plain")
    assert not sites(report, "mapped", "[memwatch]")


@pytest.mark.parametrize("build", ["O0", "O2"])
def test_bytes_by_type(build):
    report, done = trace("--alloc", "MarkSweepHeap::Allocate@size=num_bytes",
                         "--by", "frame:Alloc<*>", custom("objects." + build))
    typed = [line.split()[1:] for line in done.stdout.splitlines() if line.startswith("typed ")]
    for name in ("Word", "Token", "List<int>"):
        rows = [site for site in sites(report, "custom") if f"Alloc<{name}" in (site["key"] or "")]
        own = [int(size) for kind, size in typed if kind == name]
        assert sum(row["total"] for row in rows) == sum(own) > 0
        assert sum(row["count"] for row in rows) == len(own)


def test_bytes_by_type_when_the_template_is_the_allocator(tmp_path):
    report, done = trace("--alloc", "Alloc<*>@size=1", "--by", "frame:Alloc<*>",
                         "--record", tmp_path / "rec", custom("objects.O0"))
    typed = [line.split()[1] for line in done.stdout.splitlines() if line.startswith("typed ")]
    for name in ("Word", "Token", "List<int>"):
        rows = [site for site in sites(report, "custom") if f"Alloc<{name}" in site["key"]]
        assert sum(row["count"] for row in rows) == typed.count(name) > 0
    callers = memwatch("report", "--by", "caller", "-f", "folded", tmp_path / "rec").stdout
    assert {line.split()[0] for line in callers.splitlines()} == {"main", "Word::Word"}


def test_a_probe_counts_calls_and_values(tmp_path):
    report, _ = trace("--probe", "pool_get_array@n=count,bytes=arg1*arg2", "--probe", "leak",
                      "--probe", "pool_get_array@each=each", "--log", tmp_path / "log",
                      custom("pool.O2"), "threads")
    assert "custom" not in report["totals"]
    count, values = probes(report)["pool_get_array"]
    assert count == 40000
    assert values == {"n": {n: 80 for n in range(1, 501)}, "each": {2: 40000},
                      "bytes": {2 * n: 80 for n in range(1, 501)}}
    rows = [row for row in (tmp_path / "log").read_text().splitlines() if "\tcall\t" in row][1:]
    assert len(rows) == 40000
    assert "\tpool_get_array\t" in rows[0] and "\tn=1,bytes=2,each=2\t" in rows[0]


def test_attaching_twice_with_different_options(spawn, tmp_path):
    server = spawn([custom("pool.O2"), "serve"], **PIPES)
    assert server.stdout.readline() == "ready\n"
    tell(server, 10, "done")
    with attached(spawn, tmp_path, server.pid, *POOL) as report:
        tell(server, 100, "done")
    assert report["totals"]["custom"]["total"] == sum(range(101)) + 12345
    assert report["totals"]["custom"]["end"] == 12345
    tell(server, 10, "done")
    with attached(spawn, tmp_path, server.pid, "--probe", "leak", *POOL[:2]) as report:
        tell(server, 50, "done")
    assert (count_of(report), probes(report)) == (51, {"leak": (1, {})})
    tell(server, 10, "done")
