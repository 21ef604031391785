"""Several recordings in one report."""
import json
import os
import subprocess

from harness import (MEMWATCH, MIB, SOURCE, assert_sites_add_up, held, memwatch, need, program, run,
                     trace)

WORKER = program("record/worker")


def merge(*args):
    done = memwatch("report", "-f", "json", *args)
    assert done.returncode == 0, done.stderr
    merged = json.loads(done.stdout)
    assert merged["source"] == "merged"
    assert_sites_add_up(merged)
    return merged


def alignment(merged):
    return next(warning["text"] for warning in merged["warnings"] if warning["kind"] == "merged")


def test_ranks_of_mpirun_stay_apart(tmp_path):
    allowed = {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
               "OMPI_MCA_rmaps_base_oversubscribe": "1"}
    done = run(need("mpirun"), "-n", 3, MEMWATCH, "--heap", "-o", os.devnull,
               "--record", tmp_path / "rank-%h-%p.mw", "--", WORKER, 4, env=os.environ | allowed)
    assert done.returncode == 0, done.stderr
    files = sorted(tmp_path.glob("rank-*.mw"))
    merged = merge(*files)
    assert held(merged, "heap", "take_heap", at="end") == (4 + 8 + 12) * MIB
    assert "wall clocks, by which" in alignment(merged)
    rows = merge("--by", "process", "--metric", "heap", *files)["sites"]
    assert sorted(row["end"] // MIB for row in rows if row["metric"] == "heap") == [4, 8, 12]
    [outlier] = [line for line in memwatch("report", *files).stdout.splitlines()
                 if "outlier" in line and "1.5 times" not in line]
    assert outlier.split()[:2] == ["4.0", "MiB"] and "0.5 times the median" in outlier


def test_runs_in_turn_do_not_add_up_to_a_peak(tmp_path):
    for name, size in (("one", 3), ("two", 5)):
        trace("--record", tmp_path / name, "--", WORKER, size)
    merged = merge(tmp_path / "two", tmp_path / "one")
    assert held(merged, "mapped", "take_mapping") == 5 * MIB
    assert held(merged, "mapped", "take_mapping", at="end") == 8 * MIB


def test_runs_at_once_do(tmp_path, spawn):
    first = spawn([MEMWATCH, "-o", os.devnull, "--record", tmp_path / "one", "--", WORKER, 3, "hold"],
                  stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    first.stdout.readline()
    trace("--record", tmp_path / "two", "--", WORKER, 5)
    first.stdin.close()
    assert first.wait() == 0
    assert held(merge(tmp_path / "one", tmp_path / "two"), "mapped", "take_mapping") == 8 * MIB


def test_equal_pids_are_different_processes_and_a_merge_can_be_merged(tmp_path):
    old = SOURCE / "tests/record/fixtures/v1-x86_64.mw"
    twice = merge("--record", tmp_path / "twice", old, old)
    assert held(twice, "heap", "take_heap") == 6 * MIB
    assert len(merge(tmp_path / "twice", old)["processes"]) == 3
