"""Calls that fail at a ulimit or at vm.max_map_count, and those that fail as a matter of course."""
import re
import shutil
from pathlib import Path

import pytest
from harness import MIB, ORDINARY, facts, functions, load, memwatch, run, trace
from limiting import HOG, limit_findings, start

FAILED = 3
MOST_MAPPINGS = int(Path("/proc/sys/vm/max_map_count").read_text())
few_enough = pytest.mark.skipif(MOST_MAPPINGS > 1 << 21, reason="vm.max_map_count is out of reach")


@pytest.mark.parametrize("limit, call", [("-v", "mmap"), ("-v", "malloc"), ("-v", "brk"), ("-v", "mremap"),
                                         ("-v", "reserve"), ("-d", "mmap"), ("-d", "malloc"), ("-d", "mprotect")])
def test_a_call_fails_at_a_ulimit(limit, call):
    report, done = trace("--", HOG, "refused", limit, call, status=FAILED)
    (finding,) = limit_findings(report)
    assert finding["bytes"] == facts(done.stdout)["limit"] and "last_straw" in functions(finding)
    assert f"ulimit {limit} allows" in finding["text"] and " of 128 MiB " in finding["text"]
    assert re.search("with 160 MiB, is .*map_index", finding["text"])


@pytest.mark.parametrize("call", ["overlap", "replace"])
def test_a_call_that_maps_over_a_reservation_has_its_whole_size_and_the_holder(call):
    (finding,) = limit_findings(trace("--", HOG, "refused", "-d", call, status=FAILED)[0])
    assert " of 384 MiB " in finding["text"] and re.search("with 160 MiB, is .*map_index", finding["text"])


@pytest.mark.parametrize("limit", ["-v", "-d"])
def test_the_remedy_works(limit):
    def command(setting):
        return ["sh", "-c", f'ulimit -S {limit} {256 << 10}; {setting}; exec "$@"', "sh", HOG, "refused", "inherited",
                "mmap"]

    (finding,) = limit_findings(trace("--", *command("true"), status=FAILED)[0])
    assert not limit_findings(trace("--", *command(re.search("ulimit.*", finding["remedy"])[0]))[0])


def test_as_an_ordinary_user_and_in_a_replay(public):
    done = run(public / "memwatch", "-o", public / "r.json", "--record", public / "r.mw", "--",
               shutil.copy(HOG, public), "refused", "-v", "malloc", **ORDINARY)
    assert done.returncode == FAILED
    memwatch("report", public / "r.mw", "-o", public / "again.json")
    (finding,) = limit_findings(load(public / "r.json"))
    assert limit_findings(load(public / "again.json")) == [finding]


@pytest.mark.parametrize("args, status", [(["probes"], 0), (["probes", "fail"], FAILED), (["no-arena"], 0),
                                          (["no-arena", "fail"], FAILED), (["other-errors"], FAILED)])
def test_failures_that_are_no_finding(args, status):
    assert not limit_findings(trace("--", HOG, *args, status=status)[0])


@pytest.mark.parametrize("limit", ["-v", "-d"])
def test_close_to_a_ulimit(limit):
    assert not limit_findings(trace("--", HOG, "approaches", limit, 80)[0])
    (finding,) = limit_findings(trace("--", HOG, "approaches", limit, 95)[0])
    assert finding["bytes"] == pytest.approx(950 * MIB, abs=16 * MIB) and "map_index" in functions(finding)
    assert f"ulimit {limit}" in finding["text"] and "failed" not in finding["text"]


@pytest.mark.parametrize("limit", ["-v", "-d"])
def test_close_to_a_ulimit_that_a_child_has_set(limit):
    (finding,) = limit_findings(trace("--", HOG, "child-approaches", limit)[0])
    assert f"ulimit {limit}" in finding["text"] and "map_index" in functions(finding)


@few_enough
def test_a_call_fails_at_the_number_of_mappings():
    report, _ = trace("--", HOG, "slots", MOST_MAPPINGS + 100, status=FAILED)
    (finding,) = limit_findings(report)
    assert "open_slot" in functions(finding) and finding["count"] == pytest.approx(MOST_MAPPINGS, abs=2)
    assert "vm.max_map_count" in finding["text"] and re.search("largest holder.*make_pool", finding["text"])


@few_enough
def test_an_attach_finds_a_process_close_to_the_number_of_mappings(spawn):
    count = MOST_MAPPINGS * 95 // 100
    _, pid = start(spawn, HOG, "slots", count, word="holding")
    (finding,) = limit_findings(trace("--duration", "10ms", "-p", pid)[0])
    assert finding["pid"] == pid and finding["count"] == pytest.approx(count, abs=100)
