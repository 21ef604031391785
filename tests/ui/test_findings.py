"""The findings, the footprint and the processes of a service, on the dashboard."""
import re

import pytest

from cgroups import new_cgroup
from harness import MIB, PIPES, facts, need_perf, program
from terminals import folder, running, server, terminal  # noqa: F401

FINDING = r"1\. .*64 MiB"


@pytest.fixture
def watch(terminal, spawn):
    """Attaches to tests/export/service, and returns what that says of itself."""
    def start(files=4, enter=()):
        service = spawn([*enter, program("export/service"), files], **PIPES)
        truth = facts("".join(iter(service.stdout.readline, "ready 1\n")))
        terminal.start("--tree", "-p", service.pid)
        terminal.expect(r"Needs \d+ MiB")
        return truth

    return start


@pytest.mark.parametrize("columns, lines", [(80, 24), (60, 14), (40, 9)])
def test_it_opens_with_the_footprint_and_the_findings_and_keeps_the_list(terminal, watch, columns, lines):
    terminal.resize(columns, lines)
    watch()
    terminal.keys("2")
    terminal.expect(rf"\A.*\n Needs \d+ MiB.*\n(.*\n)? {FINDING}(.*\n)+.*PID.*\n▸.*\n +\d+ ")
    if columns >= 60:
        terminal.expect(r"Needs(.*\n)?.* 64 MiB memory files")
    else:
        terminal.expect(rf"{FINDING}.*…$")


def test_a_healthy_service_has_no_findings(terminal, watch):
    watch(0)
    assert "Findings" not in terminal.text()
    terminal.keys("f")
    terminal.expect("No findings\\.")


def test_a_launch_shows_findings_in_full_with_their_stacks(terminal):
    terminal.resize(80, 12)
    terminal.start("--top", "--", program("export/service"), 4)
    terminal.click("Findings 1")
    screen = terminal.expect(rf"memwatch: findings +more below *\n {FINDING}").string
    assert r"\x1b[2J" in screen.replace("\n ", "")
    terminal.resize(80, 30)
    terminal.expect(r"\d make_frame \S*service\.c:\d+(.*\n)+ +64 MiB  memory files")
    terminal.keys("Escape")
    terminal.expect("rss by code")


def test_the_limit_is_shown(terminal, watch):
    with new_cgroup() as group:
        group.limit(200 * MIB)
        watch(enter=group.enter)
        terminal.expect(r"Needs \d+ MiB.*, 4\d% of its cgroup's 200 MiB *\n +64 MiB memory files")
        terminal.keys("f", "G")
        terminal.expect(r"Its cgroup is charged \d+ MiB *\n +64 MiB  memory files")


def test_like_workers_are_told_apart(terminal, watch):
    truth = watch()
    terminal.keys("2")
    for number, threads in [(1, 1), (3, 3)]:
        mib = truth[f"bytes{number}"] // MIB
        terminal.expect(rf" {truth[f'worker{number}']} +{threads} +{mib}\.\d MiB .* service: \.\.\..*shard {number} *$")
    terminal.resize(160, 30)
    terminal.type("/shard 2\r")
    title = re.escape(r"service: worker </script>\x1b[2J of the queue that has a long name, shard 2")
    terminal.expect(rf"1/1 *\n▸ +{truth['worker2']} (.*\n)+ {title}.*\n.*child of.*\n.*number 2 of 3 alike")


def test_first_touch_is_called_a_hint(terminal, running):
    need_perf()
    terminal.start("-p", running.pid)
    terminal.expect("touched by code")
    running.do("cache 5")
    terminal.expect(r"fill_cache(.*\n)+.*first touch is a hint")


def test_the_new_metrics_can_be_chosen(terminal, watch):
    watch()
    terminal.click("memfiles")
    terminal.expect(r"memfiles by code *\n.*COUNT.*\n▸ +64 MiB .* 4 ")
    terminal.click("footprint")
    terminal.expect(r"footprint by code(.*\n)+. +64 MiB .*\[memory files\]")
