"""A program that uses ptrace learns under memwatch just what it learns alone."""
import functools
import os
import shutil

import pytest

from harness import (MEMWATCH, MIB, ORDINARY, PATIENCE, PIPES, SKIP_STATUS, hear, held, load, need, program, run,
                     tell, warning_kinds)
from ways import LAUNCHES, alone, by_way, watched

TRACING = program("debuggers/tracing")
TABLE_BYTES = 24 * MIB
SCENES = ["traceme", "attach", "seize", "syscalls", "steps", "family", "sibling", "contained", "denied", "crash",
          "stopped", "ignoring", "grandchild"]


@functools.cache
def expected(scene):
    status, output, errors = result = alone(TRACING, scene)
    if status == SKIP_STATUS:
        pytest.skip(errors.strip())
    assert status == (11 if scene == "crash" else 0) and output.count("\n") > 1 and not errors
    return result


@pytest.mark.parametrize("scene", SCENES)
def test_under_the_filter_it_works_and_is_measured(spawn, scene):
    result, report = by_way(spawn, "filter", TRACING, scene)
    assert result == expected(scene)
    assert held(report, "mapped", "map_table", at="total") == TABLE_BYTES * (2 if scene == "contained" else 1)
    assert not warning_kinds(report) & {"handed-over", "ptrace-refused"}


@pytest.mark.parametrize("way", ["no-filter", "heap", "attach"])
@pytest.mark.parametrize("scene", SCENES)
def test_it_works(spawn, scene, way):
    assert by_way(spawn, way, TRACING, scene)[0] == expected(scene)


@pytest.mark.parametrize("scene", ["traceme", "family", "crash"])
def test_with_the_agent_in_light_mode(spawn, scene):
    assert by_way(spawn, "attach-light-heap", TRACING, scene)[0] == expected(scene)


@pytest.mark.parametrize("options", [[], ["--no-seccomp"]], ids=["filter", "no-filter"])
def test_a_crash_handler_that_is_not_measured(spawn, options):
    assert watched(spawn, [*options, "--no-children"], TRACING, "crash")[0] == expected("crash")


@pytest.mark.parametrize("way", ["no-filter", "attach"])
@pytest.mark.parametrize("scene", ["attach", "crash"])
def test_a_thread_is_taken_back_at_the_detach(spawn, scene, way):
    _, report = by_way(spawn, way, TRACING, scene)
    assert held(report, "mapped", "map_table", at="total") == TABLE_BYTES
    assert "handed-over" not in warning_kinds(report)


@pytest.mark.parametrize("scene", ["traceme", "seize"])
def test_a_budget_is_not_clean_after_a_handover(scene):
    done = run(MEMWATCH, "--no-seccomp", "--max", "mapped=1G", "--", TRACING, scene, input="x")
    text = " ".join(done.stderr.split())
    assert "stepped aside for tracing" in text and "Budget in doubt" in text


def test_a_tracer_is_told_of_a_core_dump(spawn, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert by_way(spawn, "filter", TRACING, "dumped")[0] == expected("dumped")


def test_as_an_ordinary_user(public):
    tracing = shutil.copy(TRACING, public)
    for scene in ("family", "crash"):
        done = run(public / "memwatch", "-o", "/dev/null", "--", tracing, scene, input="x", **ORDINARY)
        assert (done.returncode, done.stdout, done.stderr) == expected(scene)


@pytest.mark.parametrize("scene", ["undumpable-wait", "undumpable-read"])
def test_an_undumpable_tracer_is_told_the_way_round(public, scene):
    def traced(*options):
        done = run(public / "memwatch", *options, "--", shutil.copy(TRACING, public), scene, input="x", **ORDINARY)
        return done.stdout, " ".join(done.stderr.split())

    output, summary = traced()
    assert "answer: Bad address" in output
    assert "tracing is not dumpable, so its waits" in summary and "with --no-seccomp" in summary
    assert traced("--no-seccomp")[0] == expected(scene)[1]


@pytest.mark.parametrize("scene", ["seize", "crash"])
def test_in_a_daemon_that_outlives_the_command(spawn, scene):
    watcher = spawn([MEMWATCH, "-o", "/dev/null", "--", "sh", "-c", f"exec 3<&0 4>&1; {TRACING} {scene} <&3 >&4 &"],
                    **PIPES)
    hear(watcher, "ready")
    assert watcher.wait(PATIENCE) == 0
    tell(watcher, "x")
    assert "ready 1\n" + watcher.stdout.read() == expected(scene)[1]


@pytest.mark.parametrize("way", ["filter", "no-filter"])
def test_a_command_that_asks_its_parent_is_told_why_not(spawn, way):
    (status, output, _), report = by_way(spawn, way, TRACING, "self")
    assert (status, output) == (0, "ready 1\ntraceme: Operation not permitted\n")
    assert ["--light" in warning["text"] for warning in report["warnings"] if warning["kind"] == "ptrace-refused"] \
        == [True]


@pytest.mark.parametrize("outer", ["filter", "no-filter"])
@pytest.mark.parametrize("inner", LAUNCHES)
def test_memwatch_under_memwatch(spawn, tmp_path, outer, inner):
    result, report = by_way(spawn, outer, MEMWATCH, *LAUNCHES[inner], "-o", tmp_path / "r.json", "--", TRACING, "attach")
    assert result == expected("attach")
    assert held(load(tmp_path / "r.json"), "mapped", "map_table", at="total") == TABLE_BYTES
    if outer == "filter":
        assert held(report, "mapped", "map_table", at="total") == TABLE_BYTES


@pytest.mark.parametrize("outer", [[], [MEMWATCH, "-o", "/dev/null", "--"]], ids=["alone", "under-memwatch"])
def test_a_thread_is_not_taken_back_before_the_attach(outer):
    one_cpu = [need("taskset"), "-c", min(os.sched_getaffinity(0))]
    assert alone(*one_cpu, *outer, MEMWATCH, "--no-seccomp", "-o", "/dev/null", "--", TRACING, "often") \
        == expected("often")
