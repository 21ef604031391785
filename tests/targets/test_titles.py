"""A process that rewrites its command line is known by the result."""
import re

import pytest
from harness import PIPES, hear, tell, trace, wait_until
from serving import ROOM, SERVICE, Watch, prefork

MASTER = "service: master [/etc/service.conf]"


def titles(report):
    return {process["pid"]: process.get("title") for process in report["processes"]}


@pytest.mark.parametrize("how", ["launch", "--exact", "--light"])
def test_titles_set_after_a_fork_and_before_an_exit(how, spawn, tmp_path):
    command = [str(SERVICE), "titles", ROOM]
    if how == "launch":
        watch = Watch(spawn, tmp_path / "r.json", *command)
        service = watch.process
        master = hear(service, "pid")
    else:
        service = spawn(command, **PIPES)
        master = hear(service, "pid")
        watch = Watch(spawn, tmp_path / "r.json", how, "-p", master)
    assert titles(watch.snapshot()) == {master: None}
    tell(service, "g")
    plain, brief, worker = (hear(service, word) for word in ("plain", "brief", "worker"))
    wait_until(lambda: {plain, worker} <= set(titles(watch.snapshot())), "the children")
    service.stdin.close()
    report = watch.end(None)
    found = titles(report)
    assert (found[master], found[worker]) == (MASTER, "service: worker \x1b[2J")
    assert report["command"] == report["processes"][0]["command"] == command
    if how != "--light":
        assert (found[plain], found[brief]) == (None, "service-bgsave")


def test_titles_from_before_an_attach(spawn):
    master = prefork(spawn, "ww")
    report, _ = trace("--duration", "10ms", "--tree", "-p", master.pid)
    assert titles(report) == {master.pid: None, **dict.fromkeys(master.workers, "service: worker process")}


def test_a_title_that_always_changes_is_current_in_each_report(spawn, tmp_path):
    watch = Watch(spawn, tmp_path / "r.json", SERVICE, "requests", ROOM)
    pid = hear(watch.process, "pid")
    first = wait_until(lambda: titles(watch.snapshot())[pid], "a title")
    assert re.fullmatch(r"service: request \d+", first)
    wait_until(lambda: titles(watch.snapshot())[pid] != first, "a later title")
    tell(watch.process, "s")
    assert titles(watch.end(None))[pid] == "service: done"
