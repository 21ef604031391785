"""Bytes and counts equal the program's own, whatever its allocator."""
import json
import os
import signal
import sysconfig
from pathlib import Path

import pytest
from harness import (EMULATED, MIB, RSS_LAG, facts, functions, held, memwatch, program, run, sanitized,
                     sites, trace, warning_kinds)

FAULTS = {"unknown-free", "double-free", "already-live", "failed-allocation"}
LIBRARIES = {"jemalloc": "libjemalloc.so.2", "tcmalloc": "libtcmalloc_minimal.so.4",
             "mimalloc": "libmimalloc.so.2"}
SCENES = program("heap/scenes")
PLUGINS = {"PLUGIN_A": str(program("heap/plugin-a.so")), "PLUGIN_B": str(program("heap/plugin-b.so"))}


def built(name):
    path = program("heap/" + name)
    if not path.exists():
        pytest.skip(f"{name} was not built: its compiler or allocator is not installed")
    return path


def preloading(allocator):
    folder = Path("/usr/lib", sysconfig.get_config_var("MULTIARCH") or "")
    path = folder / LIBRARIES[allocator]
    if not path.exists():
        pytest.skip(f"{allocator} is not installed")
    return ["env", f"LD_PRELOAD={path}"]


def count(report, function):
    return sum(site["count"] for site in sites(report, "heap", function))


def assert_counted(report, done):
    said = facts(done.stdout)
    assert held(report, "heap", "counted", "total") == said["total"]
    assert count(report, "counted") == said["count"]
    assert held(report, "heap", "counted", "end") == said.get("leaked", 0)
    assert not report["totals"]["heap"]["estimate"]


def assert_family(report, done, aligns=True):
    assert not (aligns and facts(done.stdout)["misaligned"])
    assert_counted(report, done)
    assert held(report, "heap", "big") == facts(done.stdout)["big"]
    assert held(report, "heap", "before_main", "end") == 4321
    assert held(report, "heap", "after_main", "end") == 1234
    assert not warning_kinds(report) & (FAULTS | {"no-heap", "heap-gap"}), report["warnings"]
    # The stack of the mapping leads through the allocator and the agent.
    assert held(report, "rss", "big") > 45 * MIB


@pytest.mark.parametrize("name", ["family", "family-musl", "family-musl-static"])
def test_every_function_of_the_family(name):
    assert_family(*trace("--heap", "--", built(name)))


def test_without_the_filter():
    assert_family(*trace("--heap", "--no-seccomp", "--", built("family")))


@pytest.mark.parametrize("name", ["family-static", "family-static-pie"])
def test_a_static_program_is_counted(name):
    assert_family(*trace("--heap", "--", built(name)))


@pytest.mark.parametrize("name", ["family-stripped", "family-jemalloc-stripped"])
def test_the_heap_of_a_stripped_static_program_is_said_to_be_unmeasured(name):
    report, done = trace("--heap", "--", built(name))
    assert "heap" not in report["totals"]
    [warning] = [warning for warning in report["warnings"] if warning["kind"] == "no-heap"]
    assert "If it is static and stripped" in warning["text"]
    assert report["totals"]["rss"]["peak"] > facts(done.stdout)["big"] - RSS_LAG


@pytest.mark.parametrize("name", ["family-jemalloc", "family-jemalloc-static", "family-tcmalloc",
                                  "family-tcmalloc-static"])
def test_a_linked_allocator_is_counted(name):
    assert_family(*trace("--heap", "--", built(name)))


@pytest.mark.parametrize("name", ["family", "family-musl", "family-static", "family-jemalloc",
                                  "family-tcmalloc", "own-malloc", "shim"])
def test_a_program_that_another_executes_is_counted_as_when_it_is_launched(name):
    """The loader of the first program is known, and runs ahead in the second."""
    def figures(report):
        return {key: report["totals"]["heap"][key] for key in ("count", "end")}

    launched, _ = trace("--heap", "--", built(name))
    report, _ = trace("--heap", "--", program("heap/pass-on"), built(name))
    assert figures(report) == figures(launched)
    assert warning_kinds(report) == warning_kinds(launched)


def test_a_signal_may_come_while_the_loader_runs_ahead():
    report, done = trace("--heap", "--", built("alarmed-execs"))
    assert_counted(report, done)


def test_a_program_that_is_killed_as_it_starts_has_no_heap_to_miss():
    report, _ = trace("--heap", "--", built("killed-starts"), built("pass-on"))
    assert "no-heap" not in warning_kinds(report), report["warnings"]


def test_a_known_loader_that_is_the_allocator_too_does_not_run_ahead():
    assert_family(*trace("--heap", "--", built("pass-on-musl"), built("family-musl")))


@pytest.mark.parametrize("allocator", LIBRARIES)
def test_a_preloaded_allocator_is_counted(allocator):
    command = [*preloading(allocator), built("family")]
    # mimalloc 2.0.9 misaligns some blocks all by itself.
    aligns = allocator != "mimalloc"
    assert_family(*trace("--heap", "--", *command), aligns=aligns)


@pytest.mark.parametrize("how", ["operators", "operators-static", "operators-jemalloc-static",
                                 "operators-tcmalloc-static", *LIBRARIES])
def test_operators_new_and_delete(how):
    command = [*preloading(how), built("operators")] if how in LIBRARIES else [built(how)]
    report, done = trace("--heap", "--", *command)
    assert_counted(report, done)
    assert not warning_kinds(report) & FAULTS, report["warnings"]

    # mimalloc, built as C, aborts where the others throw.
    alone = run(*command, "fail")
    status = alone.returncode if alone.returncode >= 0 else 128 - alone.returncode
    report, done = trace("--heap", "--", *command, "fail", status=status)
    assert done.stdout == alone.stdout
    if status == 0:
        assert_counted(report, done)


def test_a_malloc_compiled_with_its_caller_keeps_its_registers():
    report, done = trace("--heap", "--", built("own-malloc"))
    assert done.stdout == run(built("own-malloc")).stdout
    assert_counted(report, done)


def test_an_operator_new_that_goes_round_malloc_as_chromiums_does():
    report, done = trace("--heap", "--", built("shim"))
    assert_counted(report, done)
    assert warning_kinds(report) & {*FAULTS, "heap-gap"} == {"heap-gap"}, report["warnings"]


def test_blocks_off_an_alignment_are_named():
    report, _ = trace("--heap", "--alignment", "16+8", "--", SCENES, "pairs", 100)
    assert sum(w["count"] for w in report["warnings"]
               if w["kind"] == "misaligned" and "pairs" in functions(w)) == 100


def test_rust():
    assert_counted(*trace("--heap", "--", built("vectors")))


def test_each_child_is_charged_with_its_own():
    children = 20 if EMULATED or sanitized() else 1000
    report, done = trace("--heap", "--", SCENES, "forks", children)
    assert count(report, "in_child") == children
    sizes = [10000 + i for i in range(children)]
    assert held(report, "heap", "in_child", "total") == sum(sizes)
    assert held(report, "heap", "in_child", "end") == sum(sizes) - sum(sizes[::10])
    leaks = [process["totals"]["heap"]["end"] for process in report["processes"][1:]]
    assert sorted(leak for leak in leaks if leak) == [size for size in sizes if size % 10]
    assert not warning_kinds(report) & FAULTS


def test_nothing_is_lost_before_sigkill(tmp_path):
    recording = tmp_path / "killed.mw"
    report, _ = trace("--heap", "--record", recording, "--", SCENES, "hoard", 200,
                      status=128 + signal.SIGKILL)
    replayed = json.loads(memwatch("report", "-f", "json", recording).stdout)
    for figures in (report, replayed):
        assert figures["exit"]["signal"] == signal.SIGKILL
        assert held(figures, "heap", "hoard") == 200_000_000
        assert count(figures, "hoard") == 20_000


def test_plugins_loaded_at_one_address_keep_their_own_names():
    report, done = trace("--heap", "--", SCENES, "plugins", 2, env={**os.environ, **PLUGINS})
    assert facts(done.stdout)["same_address"]
    for letter, size in (("a", 1111), ("b", 2222)):
        assert held(report, "heap", f"leak_{letter}", "end") == 6 * size
        for site in sites(report, "heap", f"leak_{letter}"):
            assert site["stack"][0]["module"].endswith(f"plugin-{letter}.so")


def test_a_child_is_not_unwound_by_the_rules_of_code_that_its_siblings_had():
    report, done = trace("--heap", "--", SCENES, "plugins-in-children", 3, env={**os.environ, **PLUGINS})
    assert facts(done.stdout)["same_address"]
    for leaker in ("leak_a", "leak_b"):
        assert count(report, leaker) == 3
        for site in sites(report, "heap", leaker):
            assert functions(site)[:2] == [leaker, "child_with_plugin"] and "main" in functions(site)


def test_more_threads_than_lanes():
    report, _ = trace("--heap", "--", SCENES, "crowd", 400)
    assert held(report, "heap", "crowd_member", "total") == 400 * 1500
    assert held(report, "heap", "crowd_member") >= 399 * 1000
    assert held(report, "heap", "crowd_member", "end") == 0
    assert not warning_kinds(report) & FAULTS


def test_a_thread_that_takes_an_ended_ones_place_has_its_own_id():
    threads = 40 if EMULATED else 600
    report, _ = trace("--heap", "--by", "thread", "--", SCENES, "visitors", threads)
    rows = [row for row in sites(report, "heap") if "visitor" in functions(row)]
    assert len(rows) == threads
    for row in rows:
        assert str(row["end"]) in str(row["key"]).split()


def test_one_order_holds_across_threads():
    report, _ = trace("--heap", "--", SCENES, "relay", 4)
    assert count(report, "relay_runner") == 80_000
    assert held(report, "heap", "relay_runner") == 60_000
    assert not warning_kinds(report) & FAULTS


def test_failed_calls_change_nothing():
    report, _ = trace("--heap", "--", SCENES, "failures")
    assert held(report, "heap", "failures", "total") == 307
    assert held(report, "heap", "failures", "end") == 300
    assert warning_kinds(report) & FAULTS == {"failed-allocation"}
    assert sum(w["count"] for w in report["warnings"] if w["kind"] == "failed-allocation") == 3


def test_a_double_free_is_named_though_it_ends_the_program():
    report, _ = trace("--heap", "--", SCENES, "double-free", status=128 + signal.SIGABRT)
    [warning] = [w for w in report["warnings"] if w["kind"] == "double-free"]
    assert "double_free" in functions(warning)
