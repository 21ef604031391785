"""What an attach sees."""
import signal

import pytest
from attaching import Watch, ask, assert_free, is_traced, start
from harness import MIB, RSS_LAG, held, memwatch, near, sites, trace, wait_until, warning_kinds


@pytest.fixture
def watch(spawn, tmp_path):
    def attach(*args):
        watcher = Watch(spawn, tmp_path / "report.json", *args)
        watcher.snapshot()
        return watcher

    return attach


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_old_and_new_memory_are_told_apart(number, spawn, watch):
    target = start(spawn, "grower")
    before = ask(target, "?")
    watcher = watch("-p", target.pid)
    ask(target, "m")
    after = ask(target, "t")
    report = watcher.end(number)
    assert_free(target.pid)
    assert report["source"] == "attach" and report["totals"]["mapped"]["end"] == after
    assert held(report, "mapped", "[before attach]", "end") == before
    assert held(report, "mapped", "new_growth", "end") == 8 * MIB
    assert held(report, "rss", "thread_growth", "end") == near(4 * MIB)
    details = {site.get("detail") for site in sites(report, "mapped", "[before attach]")}
    assert "[stack]" in details and any("libc" in (detail or "") for detail in details)


@pytest.mark.parametrize("word", ["f", "e"], ids=["fork", "exec"])
@pytest.mark.parametrize("pace", ["--exact", "--light"])
def test_new_children_are_followed_and_old_ones_are_not(word, pace, spawn, watch):
    target = start(spawn, "grower")
    ask(target, word, "child")
    watcher = watch(pace, "-p", target.pid)
    child = ask(target, word, "child")
    report = watcher.end()
    assert [process["pid"] for process in report["processes"]] == [target.pid, child]
    assert held(report, "mapped", "child_growth" if pace == "--exact" else "[not traced]", "end") >= 2 * MIB
    assert_free(child)


@pytest.mark.parametrize("pace", ["--exact", "--light"])
def test_an_exec_starts_afresh(pace, spawn, watch):
    target = start(spawn, "grower")
    watcher = watch(pace, "-p", target.pid)
    ask(target, "x", "pid")
    size = ask(target, "?")
    report = watcher.end()
    assert report["totals"]["mapped"]["end"] == size
    assert held(report, "mapped", "[before attach]", "end") == 0


def test_light_never_traces_and_says_what_it_missed(spawn, watch):
    target = start(spawn, "grower")
    watcher = watch("--light", "-p", target.pid)
    size = ask(target, "m")
    assert not is_traced(target.pid)
    report = watcher.end()
    assert report["totals"]["mapped"]["end"] == size and report["totals"]["mapped"]["estimate"]
    assert held(report, "mapped", "[not traced]", "end") == 8 * MIB


def test_the_default_goes_light_on_a_busy_target_and_exact_stays(spawn, watch):
    target = start(spawn, "busy")
    watcher = watch("-p", target.pid)
    wait_until(lambda: "light-mode" in warning_kinds(watcher.snapshot()), "the move to light")
    assert not is_traced(target.pid)
    watcher.end()
    watcher = watch("--exact", "-p", target.pid)
    wait_until(lambda: held(watcher.snapshot(), "mapped", "allocate", "total") > 40000 * MIB, "many calls")
    assert is_traced(target.pid) and "light-mode" not in warning_kinds(watcher.end())


@pytest.mark.parametrize("pace", ["--exact", "--light"])
@pytest.mark.parametrize("scenario", ["grower", "headless"])
def test_it_ends_with_its_last_target(pace, scenario, spawn, watch):
    first, second = start(spawn, scenario), start(spawn, scenario)
    watcher = watch(pace, "-p", f"{first.pid},{second.pid}")
    first.stdin.close()
    assert first.wait() == 0
    size = ask(second, "m")
    wait_until(lambda: watcher.snapshot()["totals"]["mapped"]["end"] == size, "the first target to drop out")
    second.stdin.close()
    report = watcher.end(None)
    assert report["totals"]["rss"]["end"] > 8 * MIB - RSS_LAG and len(report["processes"]) == 2
    assert second.wait() == 0


def test_duration_and_a_budget(spawn):
    target = start(spawn, "grower")
    report, _ = trace("--duration", "200ms", "--max", "rss=1M", "-p", target.pid, status=123)
    assert report["seconds"] >= 0.2
    assert_free(target.pid)


def test_the_summary_goes_to_stdout_and_is_ranked_by_growth(spawn, tmp_path):
    target = start(spawn, "grower")
    watcher = Watch(spawn, tmp_path / "r.json", "--record", tmp_path / "r.mw", "-p", target.pid)
    watcher.snapshot()
    ask(target, "m")
    watcher.end()
    summary = memwatch("report", tmp_path / "r.mw").stdout
    assert summary.index("new_growth") < (summary + "[before attach]").index("[before attach]")
    assert str(target.pid) in memwatch("--duration", "10ms", "-p", target.pid).stdout


def test_500_threads_and_10000_mappings(spawn, watch):
    target = start(spawn, "crowd")
    watcher = watch("--exact", "-p", target.pid)
    size = ask(target, "m")
    report = watcher.end()
    assert report["totals"]["mapped"]["end"] == size and held(report, "mapped", "new_growth") == 8 * MIB
    assert_free(target.pid)
