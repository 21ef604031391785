"""The figures of a launched command, against the kernel's."""
import re

import pytest
from harness import (AARCH64, MEMWATCH, MIB, RSS_LAG, facts, held, load, memwatch, near, need_to_run,
                     program, rounds, run, sites, trace, warning_kinds)

RESIDENT = program("launch/resident")
BEHAVE = program("launch/behave")


@pytest.mark.parametrize("how", [[], ["--no-seccomp"]], ids=["filter", "no-filter"])
@pytest.mark.parametrize("threads", [1, 2, 4, 8])
@pytest.mark.parametrize("seed", range(rounds(4, 1)))
def test_mapped_equals_the_kernel_through_random_calls(seed, threads, how):
    report, done = trace(*how, "--", program("launch/random_maps"), seed, threads, 1200 // threads)
    truth, totals = facts(done.stdout), report["totals"]
    assert truth["failures"] > 100
    assert (totals["mapped"]["peak"], totals["mapped"]["end"]) == (truth["VmPeak"], truth["VmSize"])
    assert totals["writable"]["end"] == truth["writable"]
    assert totals["brk"]["end"] == truth["heap"]
    assert not totals["mapped"]["estimate"]
    assert not sites(report, "mapped", "[unexplained]")
    for function in ("do_map", "do_fixed", "do_file", "do_shm", "do_brk", "do_grow"):
        assert held(report, "mapped", function, "total") == truth[function], function
    assert 0 < held(report, "mapped", "do_move", "total") <= truth["do_move"]


def test_a_move_of_several_mappings_takes_over_what_it_lands_on():
    report, _ = trace("--", RESIDENT, "moved-over")
    assert held(report, "mapped", "move_over", "end") == 4 * MIB
    assert held(report, "mapped", "hold_base", "end") == 0


@pytest.mark.parametrize("ending", ["munmap", "madvise", "mremap", "fixed", "exec", "pieces"])
def test_a_spike_of_milliseconds_is_seen_and_charged(ending):
    report, done = trace("--", RESIDENT, "spike", ending)
    truth = facts(done.stdout)
    assert report["totals"]["rss"]["peak"] == near(truth.get("VmHWM", truth["top"]))
    assert held(report, "rss", "make_spike") == near(24 * MIB)
    assert held(report, "rss", "hold_base") == near(16 * MIB)
    assert held(report, "rss", "make_spike", "end") < MIB / 4
    # The last 2 MiB of a rise are counted only if there is time.
    assert report["totals"]["pss"]["peak"] > 38 * MIB - RSS_LAG


def test_a_program_killed_at_its_peak_has_that_peak_and_its_holder(tmp_path):
    recording = tmp_path / "run.mw"
    report, done = trace("--record", recording, "--", RESIDENT, "killed", status=137)
    assert report["exit"]["signal"] == 9
    assert report["totals"]["rss"]["peak"] == near(facts(done.stdout)["VmHWM"])
    assert held(report, "rss", "hold_base") == near(200 * MIB)
    assert "oom-kill" not in warning_kinds(report)
    summary = memwatch("report", recording).stdout
    assert "hold_base" in summary and "SIGKILL" in summary


@pytest.mark.parametrize("before", [[], [BEHAVE, "without", "ioctl"]], ids=["scan", "old-kernel"])
def test_reserved_memory_and_the_zero_page_count_nothing(before, tmp_path):
    path = tmp_path / "report.json"
    done = run(*before, MEMWATCH, "-o", path, "--", RESIDENT, "reserved")
    report = load(path)
    assert held(report, "mapped", "reserve_only") == 64 * 1024 * MIB
    assert held(report, "rss", "reserve_only") == 0
    assert held(report, "rss", "hold_base") == near(32 * MIB)
    assert held(report, "rss", "populate") == near(16 * MIB)
    assert report["totals"]["rss"]["peak"] == near(facts(done.stdout)["VmHWM"])


def test_a_later_peak_of_the_same_height_has_its_own_stacks():
    report, _ = trace("--", RESIDENT, "two-peaks")
    assert held(report, "rss", "make_spike") == near(66 * MIB)
    assert held(report, "rss", "hold_base") == 0


def test_a_peak_that_ends_without_a_call_is_taken_from_the_kernel():
    report, done = trace("--", RESIDENT, "truncated")
    assert report["totals"]["rss"]["peak"] == pytest.approx(facts(done.stdout)["VmHWM"], abs=MIB + RSS_LAG)


def test_a_mapping_that_was_wholly_resident_is_scanned_again_once_it_has_lost_pages():
    report, _ = trace("--", RESIDENT, "cut-between-peaks")
    for function, mib in (("fill_file", 16), ("hold_base", 8), ("populate", 32)):
        assert held(report, "rss", function) == near(mib * MIB), function


def test_shared_pages_are_divided():
    report, done = trace("--", RESIDENT, "family", 10, 1)
    assert report["totals"]["pss"]["peak"] == near(facts(done.stdout)["pss"], 0.05)
    assert report["totals"]["pss"]["peak"] == near(210 * MIB, 0.05)
    assert report["totals"]["rss"]["peak"] == near(11 * 201 * MIB)
    assert held(report, "mapped", "hold_base", "total") == 200 * MIB
    summary = memwatch("--", RESIDENT, "family", 10, 1).stderr
    listed = re.search(r"shared pages once\)\n +(\d+) MiB .* hold_base ", summary)
    assert listed and int(listed[1]) * MIB == near(210 * MIB, 0.05), summary


def test_pages_copied_on_write_raise_pss_though_rss_stays():
    report, done = trace("--", RESIDENT, "family", 3, 50)
    assert report["totals"]["pss"]["peak"] == near(facts(done.stdout)["pss"], 0.05)


def test_the_peak_of_a_tree_is_one_instant():
    report, _ = trace("--", RESIDENT, "in-turn")
    assert 60 * MIB - RSS_LAG < report["totals"]["rss"]["peak"] < 66 * MIB + RSS_LAG
    assert held(report, "rss", "hold_base") == 0
    children = [process["totals"]["rss"] for process in report["processes"][1:]]
    assert [round(rss["peak"] / (20 * MIB)) for rss in children] == [2, 3, 2]
    assert [rss["at_tree_peak"] > 0 for rss in children] == [False, True, False]


def test_the_stack_grows_with_no_call():
    report, done = trace("--", RESIDENT, "deep-stack")
    truth = facts(done.stdout)
    assert held(report, "mapped", "[stack]", "end") == truth["VmStk"] > 4000000
    assert report["totals"]["mapped"]["peak"] == truth["VmPeak"]


def test_a_process_outlives_its_first_thread():
    report, done = trace("--", RESIDENT, "first-thread-ends", status=3)
    assert report["totals"]["mapped"]["peak"] == facts(done.stdout)["VmPeak"]
    assert held(report, "rss", "make_spike") == near(32 * MIB)


@pytest.mark.parametrize("way", ["fork", "vfork", "spawn", "clone3", "clone-vm", "thread-exec",
                                 "untraced", "untraced3"])
def test_every_kind_of_offspring_is_followed(way):
    report, _ = trace("--", BEHAVE, "offspring", way)
    assert held(report, "mapped", "child_work", "total") == 8 * MIB
    assert held(report, "rss", "child_work") == near(8 * MIB, 0.05)
    assert len(report["processes"]) == (1 if way == "thread-exec" else 2)
    assert not sites(report, "mapped", "[unexplained]")


@pytest.mark.parametrize("how", [[], ["--no-seccomp"]])
def test_no_children_reports_the_first_process_only(how):
    report, _ = trace(*how, "--no-children", "--", BEHAVE, "offspring", "spawn")
    assert len(report["processes"]) == 1
    assert not sites(report, "mapped", "child_work")


def test_depth_bounds_the_frames():
    report, _ = trace("--depth", 3, "--", RESIDENT, "deep-stack")
    (site,) = sites(report, "mapped", "make_spike")
    assert len({(frame["module"], frame["offset"]) for frame in site["stack"]}) == 3


def test_filter_changes_totals_and_peaks():
    report, _ = trace("--filter", "hold_base", "--", RESIDENT, "two-peaks")
    assert report["totals"]["mapped"]["peak"] == 64 * MIB
    assert report["totals"]["rss"]["peak"] == near(64 * MIB)


def test_a_call_that_waits_for_another_thread_is_let_past():
    need_to_run(BEHAVE, "blocking-call")
    report, done = trace("--", BEHAVE, "blocking-call")
    assert report["totals"]["mapped"]["end"] == facts(done.stdout)["VmSize"]
    assert report["totals"]["mapped"]["estimate"]
    assert "overlapping-calls" in warning_kinds(report)


@pytest.mark.skipif(AARCH64, reason="its program is built for x86 only")
def test_a_32_bit_process_is_decoded():
    narrow = program("launch/narrow")
    report, done = trace("--", "sh", "-c", f"{narrow}; exit $?", status=7)
    assert report["processes"][1]["totals"]["mapped"]["total"] >= 8 * MIB
    report, done = trace("--", narrow, status=7)
    kernel = int(re.search(r"VmSize:\s*(\d+)", done.stdout)[1]) * 1024
    assert held(report, "mapped", "_start", "total") == 8 * MIB
    assert report["totals"]["mapped"]["end"] == kernel
    assert report["totals"]["mapped"]["peak"] == kernel + 3 * MIB


def test_a_program_without_a_loader_waits_until_its_command_line_is_read():
    """Before that, memwatch takes milliseconds to name the frames of the shell."""
    report, _ = trace("--", "sh", "-c", 'exec "$0" OLD-TITLE', program("launch/hasty"))
    assert [process["command"][1:] for process in report["processes"]] == [["OLD-TITLE"]]
