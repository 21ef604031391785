"""What the dashboard shows, and what keys and the mouse do to it."""
import json
import re
import time

import pytest

from harness import MIB, held
from screen import size_of
from terminals import folder, heap, running, server, terminal  # noqa: F401

WHEEL_UP, WHEEL_DOWN = 64, 65


def selected(name):
    return rf"▸[^\n]*{name}"


def first_line(name):
    return rf"HELD.*\n.*{name}"


def test_untouched_it_names_the_leak_of_a_process_it_attached_to(terminal, running):
    running.do("sessions 30")
    terminal.start("-p", running.pid)
    terminal.expect(rf"memwatch +{running.pid} server.*attached")
    running.do("cache 20")
    terminal.expect(r"▸.*?\+(1[5-9]|2[01]) MiB.*fill_cache")
    terminal.expect(r"\d+ fill_cache server\.c:\d+.*\n +\d+ serve server\.c:\d+")
    terminal.keys("q")
    terminal.expect(r"fill_cache(.*\n)+status 0")
    terminal.expect_given_back()
    running.do("cache 1")


def test_the_header_has_heap_beside_resident_counts_and_history(terminal, heap):
    terminal.expect(r"▸heap +8\.0 MiB +8\.0 MiB.*█")
    terminal.wait(lambda text: any(size_of(size) > 8 * MIB for size in re.findall(r" rss +~?(\S+ MiB)", text)),
                  "more resident memory than heap")
    terminal.expect(r" 5\d\d allocations .* 50\d temporary")
    terminal.expect(r" 500 +500 .*format_reply")
    terminal.expect(r"6 live of 1\.0 MiB.*\n.*6\.0 MiB│.*█")


def test_growth_has_a_rate(terminal, heap):
    heap.do("cache 4")
    terminal.expect(r"10 MiB +\+\S+ [KM]iB.*fill_cache")
    terminal.expect(r"▸heap +12 MiB +12 MiB +\+")


@pytest.mark.parametrize("down, up, last, first", [("Down", "Up", "End", "Home"), ("j", "k", "G", "g")])
def test_the_selection_moves_and_the_pane_follows(terminal, heap, down, up, last, first):
    terminal.keys(down)
    terminal.expect(selected("keep_sessions") + r"(.*\n)+.*\d+ run_worker server\.c:\d+")
    terminal.keys(up)
    terminal.expect(selected("fill_cache"))
    terminal.keys(last)
    terminal.expect(r" (\d+)/\1 *$")
    terminal.keys(first)
    terminal.expect(r" 1/\d+ *$")


def test_the_selection_stays_with_its_site_when_the_order_changes(terminal, heap):
    terminal.keys("j", "k")
    heap.do("sessions 20")
    terminal.expect(first_line("keep_sessions") + r".*\n.*" + selected("fill_cache"))


def test_sorting(terminal, heap):
    terminal.keys("s")
    terminal.expect("▽PER SEC")
    terminal.keys("s")
    terminal.expect(r"▽COUNT.*\n.*format_reply")
    terminal.keys("I")
    terminal.expect(r"△COUNT.*\n(?!.*format_reply)")
    terminal.keys("S", "S")
    terminal.expect(r"▽HELD.*\n.*fill_cache")


def test_metric_and_grouping(terminal, heap):
    terminal.keys("t", "t", "t")
    terminal.expect(r"heap by module *\n.*\n▸ +8\.0 MiB.* server *$")
    terminal.keys("t", "m")
    terminal.expect(r"▸rss(.*\n)+.*rss by code(.*\n)+.*fill_cache")
    terminal.keys("M")
    terminal.expect("heap by code")


def test_search_looks_through_whole_stacks(terminal, heap):
    terminal.type("/RUN_WORKERq")
    terminal.expect("Nothing matches")
    terminal.keys("BSpace", "Enter")
    screen = terminal.expect(r'keep_sessions(.*\n)+.*matching "RUN_WORKER".*\n.*Help').string
    assert "fill_cache" not in screen
    terminal.keys("Escape")
    terminal.expect(first_line("fill_cache"))


def test_a_baseline_shows_only_what_grew_since(terminal, heap):
    terminal.keys("b")
    terminal.expect("Nothing has grown")
    heap.do("sessions 3")
    screen = terminal.expect(r"5\.0 MiB +\+3\.0 MiB.*keep_sessions").string
    assert "fill_cache" not in screen and "what grew since" in screen
    terminal.keys("B")
    terminal.expect(first_line("fill_cache"))


def test_pause_freezes_the_figures_but_not_the_program(terminal, heap):
    start = terminal.wakeups()
    for size in (7, 8):
        heap.do("cache 1")
        terminal.expect(rf"{size}\.0 MiB.*fill_cache")
    per_two_refreshes = terminal.wakeups() - start
    terminal.keys("Space")
    before = terminal.expect(r"PAUSED(.*\n)+.*Play").string
    heap.do("sessions 3")
    for _ in range(2 * per_two_refreshes):
        terminal.await_wakeup()
    # Drawn afresh, from whatever it knows by now.
    terminal.keys("?")
    terminal.expect("memwatch: keys")
    terminal.keys("?")
    terminal.wait(lambda text: text == before, f"the screen as it was:\n{before}")
    terminal.keys("Space")
    terminal.expect(r"5\.0 MiB.*keep_sessions")


def test_processes_threads_and_mappings(terminal, heap):
    terminal.keys("Tab")
    terminal.expect(rf"COMMAND.*\n▸ +{heap.pid} .* 8\.0 MiB .* server /")
    terminal.keys("Right", "j")
    terminal.expect(r"▸.* 2\.0 MiB.*session-worker")
    terminal.keys("Enter")
    screen = terminal.expect(first_line("keep_sessions") + r"(.*\n)+ Only thread").string
    assert "fill_cache" not in screen
    terminal.keys("Escape")
    terminal.expect("THREAD")
    terminal.keys("4")
    terminal.expect(r"rw-p +1\.0 MiB +1\.0 MiB.*fill_cache")


def test_warnings_come_with_their_stacks(terminal, heap):
    heap.do("fail 62", "fail 62")
    terminal.expect(r"Warnings \d")
    terminal.type("5/ask_too\r")
    terminal.expect(r"▸ +2 .*fail(.*\n)+.*ask_too_much server\.c:\d+")


def test_enter_shows_the_whole_stack(terminal, heap):
    terminal.resize(250, 40)  # The paths are as long as the checkout's.
    terminal.expect(r"─{100}")
    terminal.keys("Enter")
    terminal.expect(r"leak \S*server\.c:\d+ \(inlined\)(.*\n)+.* main \S*server\.c(.*\n)+.* _start")
    terminal.keys("Escape")
    terminal.expect("keep_sessions")


def test_help_lists_the_keys(terminal, heap):
    terminal.keys("?")
    terminal.expect(r"baseline(.*\n)+.*save a snapshot")
    terminal.keys("q")
    terminal.expect(first_line("fill_cache"))


@pytest.mark.parametrize("term", ["tmux-256color", "xterm-256color"])
def test_the_mouse(terminal, server, term):
    terminal.start("--top", "--heap", "--", *server.argv, before=f"TERM={term}")
    server.accept()
    server.do("cache 6", "sessions 2", "reply 500")
    terminal.expect("format_reply")
    terminal.click("keep_sessions")
    terminal.expect(selected("keep_sessions"))
    terminal.mouse(WHEEL_UP, *terminal.place("keep_sessions"))
    terminal.expect(selected("fill_cache"))
    terminal.mouse(WHEEL_DOWN, *terminal.place("keep_sessions"))
    terminal.expect(r" 4/\d+ *$")
    terminal.click("COUNT")
    terminal.expect(r"▽COUNT.*\n.*format_reply")
    terminal.click(r"mapped  ")
    terminal.expect("mapped by code")
    terminal.click("Threads")
    terminal.expect("session-worker")
    terminal.click("Quit")
    terminal.expect_given_back()


def test_saving_makes_a_new_file_and_follows_no_link(terminal, heap, folder):
    precious = folder / "precious"
    precious.write_text("keep me")
    for second in range(-1, 120):
        stamp = time.strftime("%Y%m%d-%H%M%S", time.localtime(time.time() + second))
        if not (folder / f"memwatch-{stamp}.json").exists():
            (folder / f"memwatch-{stamp}.json").symlink_to(precious)
    terminal.keys("w")
    saved = folder / terminal.expect(r"Saved (\S+-2\.json)")[1]
    assert held(json.loads(saved.read_text()), "heap", "fill_cache", at="end") == 6 * MIB
    assert precious.read_text() == "keep me"
    terminal.keys("W")
    assert "fill_cache" in (folder / terminal.expect(r"Saved (\S+\.html)")[1]).read_text()


def test_a_save_that_fails_says_why(terminal, running):
    terminal.start("-p", running.pid, before="cd /proc;")
    terminal.expect("Sites")
    terminal.keys("w")
    terminal.expect("Not saved: cannot create memwatch-")


def test_a_named_allocator_is_the_first_metric(terminal, server):
    terminal.start("--top", "--heap", "--alloc", "take_from_pool@size=arg1", "--", *server.argv)
    server.accept()
    server.do("pool 2048", "pool 2048")
    terminal.expect(r"custom by code *\n.*▽TOTAL.*\n▸ +2 +4\.0 KiB.*use_pool")
    # With no --free, what is held is not known.
    terminal.expect(r"▸custom +- +- .*\n heap")


def test_a_hundred_thousand_stacks(terminal, heap):
    heap.do("stacks 100000")
    terminal.keys("t")
    terminal.expect(r"heap by stack *\n.* 1/100\d\d\d *$")
    terminal.keys("G")
    terminal.expect(r" (100\d\d\d)/\1 *$")
    terminal.type("/descend\r")
    terminal.expect(r" 1/100000 *$")
