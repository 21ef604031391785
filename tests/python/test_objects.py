"""--objects, attaching and page faults, with the system's interpreter."""
import pytest
from harness import MIB, held, need_perf, sites, trace, warning_kinds
from pythons import (DEBIAN, Server, assert_agrees_with_tracemalloc,
                     assert_attach_is_whole_and_undone, detach, held_by_line, line_of,
                     script_frames, trace_objects)


@pytest.mark.parametrize("allocator", ["pymalloc", "malloc"])
def test_each_line_holds_what_tracemalloc_says(allocator):
    report = trace_objects(DEBIAN, PYTHONMALLOC=allocator)
    assert_agrees_with_tracemalloc(report, DEBIAN, PYTHONMALLOC=allocator)


def test_the_debug_allocator_counts_a_block_once():
    """Large blocks have its padding, since malloc is asked for that."""
    assert_agrees_with_tracemalloc(trace_objects(DEBIAN, PYTHONMALLOC="debug"), DEBIAN)


def test_the_debug_allocator_can_be_set_up_twice():
    script = ("import ctypes, os; ctypes.pythonapi.PyMem_SetupDebugHooks()\n"
              "kept = [bytes(400) for _ in range(10_000)]; os._exit(0)")
    report, _ = trace("--objects", "--filter", "<listcomp>", "--", DEBIAN, "-SXdev", "-c", script)
    assert held(report, "heap", at="end") == pytest.approx(10_000 * 441, rel=0.02)


def test_a_sample_estimates_the_same():
    assert_agrees_with_tracemalloc(trace_objects(DEBIAN, "--sample=256"), DEBIAN, share=0.15)


def heap_at_the_end(script, *options):
    return trace(*options, "--by", "process", "--", DEBIAN, "-S", "-c", script)[0]["totals"]["heap"]["end"]


def test_objects_are_seen_before_the_first_sample():
    script = "import os; kept = [bytes(400) for _ in range(250_000)]; os._exit(0)"
    assert heap_at_the_end(script, "--objects", "--sample=2M") > 30 * MIB


def test_heap_alone_does_not_see_them():
    script = "import os; kept = [bytes(400) for _ in range(50_000)]; os._exit(0)"
    assert heap_at_the_end(script, "--heap") < 5 * MIB
    assert heap_at_the_end(script, "--objects", "--no-script-frames") > 20e6


def test_a_program_that_starts_tracemalloc_itself():
    script = ("import os, tracemalloc; tracemalloc.start(); a = [bytes(400) for _ in range(10_000)]\n"
              "tracemalloc.stop(); b = [bytes(400) for _ in range(10_000)]; del a; os._exit(0)")
    report, _ = trace("--objects", "--filter", "<listcomp>", "--", DEBIAN, "-c", script)
    assert held(report, "heap", at="end") == pytest.approx(10_000 * 441, rel=0.05)
    assert report["warnings"] == []


def test_an_attach_while_tracemalloc_runs(spawn, tmp_path):
    server = Server(spawn, DEBIAN, "-X", "tracemalloc")
    watcher = server.attach("--objects", "--no-touched", "-o", tmp_path / "report.json")
    server.do("fill")
    assert held_by_line(detach(watcher, tmp_path / "report.json"))[line_of("objects.py", "texts = ")] > MIB


def test_pointers_that_tracemalloc_has_copied_are_removed_by_the_next_attach(spawn, tmp_path):
    server = Server(spawn, DEBIAN)
    untouched = server.do("tables")
    watcher = server.attach("--objects", "--no-touched")
    server.do("start_tracemalloc")
    detach(watcher)
    watcher = server.attach("--objects", "--no-touched", "-o", tmp_path / "report.json")
    for word in ("stop_tracemalloc", "fill"):
        server.do(word)
    report = detach(watcher, tmp_path / "report.json")
    assert report["warnings"] == []
    assert held_by_line(report)[line_of("objects.py", "texts = ")] > MIB
    detach(server.attach("--objects", "--no-touched"))
    assert server.do("tables") == untouched


def test_an_attach_sees_them_and_is_undone(spawn, tmp_path):
    assert_attach_is_whole_and_undone(spawn, DEBIAN, tmp_path / "report.json")


def test_the_program_outlives_a_killed_memwatch_and_the_next_cleans_up(spawn, tmp_path):
    server = Server(spawn, DEBIAN)
    untouched = server.do("tables")
    watcher = server.attach("--objects", "--no-touched")
    server.do("fill")
    watcher.kill()
    watcher.wait()
    for word in ("drop", "fill", "hold"):
        server.do(word)
    assert server.do("tables") != untouched
    watcher = server.attach("--objects", "--no-touched", "-o", tmp_path / "report.json")
    server.do("fill")
    report = detach(watcher, tmp_path / "report.json")
    assert held_by_line(report)[line_of("objects.py", "texts = ")] > MIB
    assert server.do("tables") == untouched


def test_a_touched_page_goes_to_the_line_that_mapped_it():
    need_perf()
    script = ("import mmap\ndef reserve(): return mmap.mmap(-1, 32 << 20, flags=mmap.MAP_PRIVATE)\n"
              "pages = reserve()\nfor at in range(0, len(pages), 1024): pages[at] = 1")
    report, _ = trace("--touched", "--", DEBIAN, "-c", script)
    assert "no-perf" not in warning_kinds(report)
    assert held(report, "touched", "reserve", at="total") > 28 * MIB
    assert {script_frames(site)[0][2] for site in sites(report, "touched", "reserve")} == {2}


def test_where_that_is_not_known_the_summary_names_the_option(spawn):
    need_perf()
    server = Server(spawn, DEBIAN)
    watcher = server.attach()
    server.do("remember")
    assert "does not show the line of Python: --objects does" in detach(watcher)
