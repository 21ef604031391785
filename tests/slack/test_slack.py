"""The finding allocator-slack, from an inspection and from --heap. Each remedy is carried out."""
import os
import re
import signal
import sys
import time
from pathlib import Path

import pytest
from harness import MEMWATCH, MIB, PATIENCE, PIPES, functions, hear, load, memwatch, need, tell, trace, wait_until
from layouts import built, findings, inspect, keep, library


def inspected(spawn, scene, **environment):
    process, anonymous = keep(spawn, scene, **environment)
    finding, = findings(inspect(process.pid))
    return finding, anonymous


def setting(remedy, name):
    return {name: re.search(name + r"=([^\s,]+)", remedy)[1]}


def test_threads_that_take_turns(spawn):
    finding, anonymous = inspected(spawn, "turns")
    assert finding["bytes"] == pytest.approx(anonymous, rel=0.1)
    assert "in 5 malloc arenas" in finding["text"] and finding["owner"] == "receipts"
    promised = float(re.search(r"malloc_trim\(0\).* ([\d.]+) MiB", finding["remedy"])[1]) * MIB
    assert anonymous - keep(spawn, "turns", "trim")[1] == pytest.approx(promised, rel=0.1)
    assert keep(spawn, "turns", **setting(finding["remedy"], "MALLOC_ARENA_MAX"))[1] < anonymous / 3


def test_the_ends_of_thread_arenas(spawn):
    finding, anonymous = inspected(spawn, "tops")
    assert "out of malloc_trim's reach" in finding["remedy"] and "pinned" not in finding["text"]
    assert keep(spawn, "tops", "trim")[1] > 0.9 * anonymous
    assert keep(spawn, "tops", **setting(finding["remedy"], "GLIBC_TUNABLES"))[1] < anonymous / 3


def test_holes_smaller_than_a_page(spawn):
    finding, anonymous = inspected(spawn, "holes")
    assert "in 1 malloc arena," in finding["text"] and "apart" in finding["remedy"]
    assert keep(spawn, "holes", "trim")[1] > 0.9 * anonymous
    assert keep(spawn, "holes", "apart")[1] < anonymous / 3


def test_jemallocs_dirty_pages(spawn):
    preload = {"LD_PRELOAD": library("libjemalloc.so.2")}
    finding, anonymous = inspected(spawn, "queue", MALLOC_CONF="dirty_decay_ms:-1", **preload)
    assert finding["bytes"] == pytest.approx(anonymous, rel=0.2)
    assert keep(spawn, "queue", **setting(finding["remedy"], "MALLOC_CONF"), **preload)[1] < anonymous / 3


def test_a_full_heap_has_no_finding(spawn):
    assert findings(inspect(keep(spawn, "full")[0].pid)) == []


def test_a_launch_gives_the_peak_the_end_and_the_pins(spawn, tmp_path):
    began = time.monotonic()
    tool, anonymous = keep(spawn, "queue", prefix=[MEMWATCH, "--heap", "--record", tmp_path / "run.mw", "-o",
                                                    tmp_path / "run.json", "--"])
    time.sleep(0.7 + (time.monotonic() - began) / 4)  # Slack must last to be worth a finding.
    tell(tool, "\n")
    assert tool.wait(PATIENCE) == 0
    report = load(tmp_path / "run.json")
    assert [slack["at"] for slack in report["slack"]] == ["peak", "end"]
    for slack in report["slack"]:
        assert slack["free_resident"] == pytest.approx(anonymous, rel=0.1)
        assert "keep_receipt" in functions(slack["pins"][0])
    finding, = findings(report)
    assert "keep_receipt" in functions(finding) and "malloc_trim" in finding["remedy"]
    text = memwatch("report", tmp_path / "run.mw").stdout
    assert re.search(r"^Slack +4\d MiB free but resident at the peak, 4\d MiB at the end", text, re.M), text
    assert "keep_receipt" in text


def test_frees_on_the_way_out_are_not_put_at_the_peak():
    script = ("import os, time; blocks = [bytes(2000) for _ in range(20000)]; pin = [bytes(2000) for _ in range(999)]\n"
              "time.sleep(3); del blocks; os._exit(0)")
    text = " ".join(memwatch("--heap", "--", sys.executable, "-c", script).stderr.split())
    assert re.search(r"Slack \d+ MiB free but resident at the end, after frees just before the exit", text), text


def test_sampling_measures_the_slack_that_the_last_frees_leave():
    script = ("import os; blocks = [bytes(20_000) for _ in range(2000)]; pin = [bytes(20_000) for _ in range(99)]\n"
              "del blocks; os._exit(0)")
    report, _ = trace("--sample", "--", sys.executable, "-c", script)
    assert "end" in [slack["at"] for slack in report["slack"]]


def test_a_queue_drained_after_an_attach(spawn, tmp_path):
    process = spawn([built("keeper"), "queue"], env={**os.environ, "WAIT": "1"}, **PIPES)
    hear(process, "waiting")
    tool = spawn([MEMWATCH, "--heap", "-p", process.pid, "-o", tmp_path / "run.json"], **PIPES)
    # The agent gets its memory while every thread is stopped.
    wait_until(lambda: "memwatch-agent" in Path(f"/proc/{process.pid}/maps").read_text(), "the agent")
    tell(process, "\n")
    anonymous = hear(process, "anonymous")
    tool.send_signal(signal.SIGINT)
    assert tool.wait(PATIENCE) == 0
    finding, = findings(load(tmp_path / "run.json"))
    assert finding["bytes"] == pytest.approx(anonymous, rel=0.1)
    assert "keep_receipt" in functions(finding)


@pytest.mark.parametrize("scene", ["full", "tidy"])
def test_a_healthy_run_has_no_finding(scene):
    report, _ = trace("--heap", "--", built("keeper"), scene)
    assert report["findings"] == []
    assert ("slack" in report) == (scene == "tidy")


def test_without_the_heap_the_next_step_leads_there(spawn):
    assert "rerun with --heap" in " ".join(memwatch("--", built("keeper"), "queue").stderr.split())
    process, _ = keep(spawn, "queue")
    done = memwatch("-p", process.pid, "--duration", "300ms")
    assert f"memwatch inspect {process.pid}" in " ".join((done.stdout + done.stderr).split())


def test_pythons_small_objects_lead_to_their_option():
    done = memwatch("--", need("python3"), "-c", "keep = [(n, n + 0.5) for n in range(600000)]")
    assert "rerun with --objects" in " ".join(done.stderr.split())
