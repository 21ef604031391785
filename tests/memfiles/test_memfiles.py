"""The metric memfiles and the finding memory-files."""
import os
import re
import shlex
import shutil
import signal
import tempfile
from pathlib import Path

import pytest

from attach.attaching import listens
from harness import (MEMWATCH, MIB, ORDINARY, PATIENCE, PIPES, facts, functions, hear, held, load,
                     memwatch, program, sites, tell, trace, wait_until, warning_kinds)

FILES = program("memfiles/files")
USERS = pytest.mark.parametrize("user", [{}, ORDINARY], ids=["own", "ordinary"])


@pytest.fixture
def shm():
    with tempfile.TemporaryDirectory(dir="/dev/shm") as name:
        os.chmod(name, 0o777)
        yield Path(name)


class Session:
    """A scenario of files.c and the memwatch that watches it."""

    def __init__(self, spawn, public, shm, user):
        self.spawn, self.user, self.shm = spawn, user, shm
        self.path = public / "report.json"
        self.log = public / "log.tsv"
        self.files = shutil.copy(FILES, public)
        self.memwatch = [public / MEMWATCH.name, "-o", self.path]

    def start(self, scenario, *prefix):
        self.target = self.spawn([*prefix, self.files, scenario, self.shm], **PIPES, **self.user)
        self.pid = hear(self.target, "pid")
        return hear(self.target, "held")

    def launch(self, scenario, *options):
        held_bytes = self.start(scenario, *self.memwatch, *options, "--")
        self.watcher = self.target
        return held_bytes

    def attach(self, *options):
        self.watcher = self.spawn([*self.memwatch, *options, "-p", self.pid], **PIPES, **self.user)
        wait_until(lambda: listens(self.watcher), "memwatch to start")
        return self.report()

    def step(self):
        tell(self.target, "n")
        return hear(self.target, "held")

    def report(self):
        self.path.unlink(missing_ok=True)
        self.watcher.send_signal(signal.SIGUSR2)
        wait_until(lambda: self.path.exists() or self.watcher.poll() is not None, "a report")
        assert self.watcher.poll() is None, self.watcher.stderr.read()
        return load(self.path)


@pytest.fixture
def user():
    return {}


@pytest.fixture
def session(spawn, public, shm, user):
    return Session(spawn, public, shm, user)


def now(report):
    return report["totals"]["memfiles"]["end"]


def by_name(report):
    return {site["detail"]: site for site in sites(report, "memfiles") if site["end"]}


def holders(report):
    return {process["pid"] for process in report["processes"]
            if process["totals"].get("memfiles", {}).get("end")}


def finding(report):
    return next((found for found in report["findings"] if found["kind"] == "memory-files"), None)


def expected_kinds(shm):
    return {"memfd:frame": (1, "make_memfd"), f"unnamed file in {shm}": (2, "make_unnamed"),
            f"{shm}/unlinked": (3, "make_by_openat2"), f"{shm}/named": (4, "make_named"),
            "private SysV segment": (5, "make_segment"),
            "shared anonymous mapping": (6, "make_shared")}


def assert_kinds(report, shm, label=None):
    found = by_name(report)
    assert found.keys() == expected_kinds(shm).keys()
    for name, (mib, function) in expected_kinds(shm).items():
        assert found[name]["end"] == mib * MIB, name
        assert (label or function) in functions(found[name]), name


@USERS
@pytest.mark.parametrize("mode", ["launch", "--no-seccomp", "--heap", "--exact", "--light"])
def test_each_kind_counts_whole_under_its_maker_until_it_is_freed(session, mode):
    if mode in ("--exact", "--light"):
        session.start("kinds")
        assert now(session.attach(mode)) == 0
    else:
        session.launch("kinds", *([] if mode == "launch" else [mode]))
    held_bytes = session.step()
    report = session.report()
    assert now(report) == held_bytes
    assert_kinds(report, session.shm, "[not traced]" if mode == "--light" else None)
    assert holders(report) == {session.pid}
    if session.user:
        assert report["totals"]["memfiles"]["estimate"]

    for stage in ("closed", "renamed"):
        held_bytes = session.step()
        report = session.report()
        assert (now(report), holders(report)) == (held_bytes, set()), stage
    assert session.step() == now(session.report()) == 0


@USERS
def test_what_was_there_is_from_before_the_attach(session):
    session.start("kinds")
    session.step()
    assert_kinds(session.attach("--light"), session.shm, "[before attach]")


@USERS
def test_a_mapping_that_children_filled_counts_once(session):
    held_bytes = session.launch("workers")
    report = session.report()
    assert now(report) == report["totals"]["memfiles"]["peak"] == held_bytes
    assert held(report, "memfiles", "make_shared") == held_bytes - MIB
    found = finding(report)
    assert "one shared anonymous mapping" in found["text"] and "counted once" in found["text"]
    assert "rising" not in found["text"] and found["count"] == 1


def test_a_large_segment_from_before_the_attach_is_told_apart_from_small_files(session):
    session.start("workers")
    text = finding(session.attach("--light"))["text"]
    assert "in one shared anonymous mapping from before the attach" in text


@USERS
def test_a_memfd_counts_while_only_its_mapping_is_left(session):
    held_bytes = session.launch("mapped-only")
    assert held(session.report(), "memfiles", "make_memfd", at="end") == held_bytes


def test_a_file_that_is_passed_on_counts_once_and_follows_its_holder(session):
    held_bytes = session.launch("passed")
    report = session.report()
    assert (now(report), holders(report)) == (held_bytes, {session.pid})
    session.step()
    report = session.report()
    assert held(report, "memfiles", "make_memfd", at="end") == held_bytes
    assert len(holders(report) - {session.pid}) == 1
    session.step()
    report = session.report()
    assert (now(report), report["totals"]["memfiles"]["peak"]) == (0, held_bytes)


def test_another_programs_file_counts_only_while_it_is_held(session):
    (session.shm / "theirs").write_bytes(bytes(MIB))
    held_bytes = session.launch("borrowed")
    assert held(session.report(), "memfiles", "[not traced]", at="end") == held_bytes
    assert session.step() == now(session.report()) == 0


def test_files_are_noticed_in_light_mode_with_no_report_asked_for(session):
    session.start("rising")
    session.attach("--light", "--log", session.log)
    held_bytes = session.step()
    wait_until(lambda: any("memfiles" in line and str(held_bytes) in line.split("\t")
                           for line in session.log.read_text().splitlines()), "a sample")


def test_a_blocked_open_a_fifo_and_a_device_do_not_matter(shm):
    report, _ = trace("--", FILES, "fifo", shm)
    assert report["totals"]["memfiles"]["peak"] == 0 and not finding(report)
    assert "overlapping-calls" not in warning_kinds(report)
    assert not report["totals"]["mapped"]["estimate"]


def test_a_program_that_lies_on_a_tmpfs_is_no_memory_file(spawn, shm):
    target = spawn([shutil.copy(FILES, shm), "rising", shm], **PIPES)
    report, _ = trace("--light", "--duration", "10ms", "-p", hear(target, "pid"))
    assert report["totals"]["memfiles"]["peak"] == 0


def test_the_figure_at_the_exit_is_fresh_and_the_names_are_bounded(shm, tmp_path):
    report, done = trace("--log", tmp_path / "log.tsv", "--", FILES, "many", shm, 400)
    held_bytes = facts(done.stdout)["held"]
    assert now(report) == held(report, "memfiles", "make_memfd") == held_bytes
    names = set(re.findall(r"memfd:frame-[*\d]+", (tmp_path / "log.tsv").read_text()))
    assert "memfd:frame-*" in names and len(names) < 20
    found = finding(report)
    assert (found["bytes"], found["count"]) == (held_bytes, 400)
    for words in ("400 memfds", "memfd:frame-*", "make_memfd", "not mapped"):
        assert words in found["text"]


def test_a_few_small_files_or_a_filter_give_no_finding(shm):
    assert not finding(trace("--", FILES, "many", shm, 20)[0])
    assert not finding(trace("--filter", "make_memfd", "--", FILES, "many", shm, 400)[0])


def test_a_file_that_is_left_behind_is_named_and_a_replay_agrees(shm, tmp_path):
    report, done = trace("--record", tmp_path / "run.mwr", "--", FILES, "left", shm)
    found = finding(report)
    assert found["bytes"] == now(report) == facts(done.stdout)["held"]
    assert f"{shm}/left" in found["text"] and "No process holds it" in found["text"]
    assert "\033" not in found["text"] and "pid" not in found
    assert memwatch("report", tmp_path / "run.mwr", "-o", tmp_path / "r.json").returncode == 0
    assert finding(load(tmp_path / "r.json")) == found


def test_a_file_that_was_open_at_the_peak_can_be_left_behind_too(session):
    session.launch("left")
    found = finding(session.report())
    assert found["pid"] == session.pid and "No process holds it" not in found["text"]
    session.step()
    found = finding(session.report())
    assert "pid" not in found and "No process holds it" in found["text"]


def test_the_remedy_for_untraced_files_that_keep_coming_names_their_code(session):
    session.start("rising")
    session.attach("--light")

    def rising():
        assert session.step() < 512 * MIB
        found = finding(session.report())
        return found and "still rising" in found["text"] and found

    command = shlex.split(wait_until(rising, "a rise")["remedy"].split(": ")[1])
    session.watcher.send_signal(signal.SIGINT)
    assert session.watcher.wait(PATIENCE) == 0
    assert command[0] == "memwatch" and command[-2:] == ["-p", str(session.pid)]
    before_bytes = now(session.attach(*command[1:-2]))
    made_bytes = session.step() - before_bytes
    assert held(session.report(), "memfiles", "make_memfd", at="end") == made_bytes
