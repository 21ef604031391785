"""The first screen and its findings."""
import re

import pytest

from harness import MIB, memwatch
from inspecting import (TwoLooks, assert_fits, checked, inspect, kinds, nearly_all, open_shop, output, row,  # noqa: F401
                        words)


def test_a_healthy_service_has_owners_and_no_findings(open_shop):
    shop = open_shop("ggt")
    text = output("inspect", shop.pid, env={"LC_ALL": "C.UTF-8"})
    assert_fits(text)
    assert re.search(r"Memory .* malloc(.*\n)+.*Who holds it\n.* recent_pages.*\n.* customers.* → Customer → "
                     r"(.*\n)+.*What it is\n(.*\n)+Lost +nothing.*\nSlack ", text), text
    assert kinds(inspect(shop.pid)) == []
    assert f"memwatch inspect --duration 30s {shop.pid}" in text
    assert output("inspect", shop.pid, env={"LC_ALL": "C"}).isascii()


def test_a_leak_comes_first_with_its_root_apart_from_what_hangs_off_it(open_shop):
    shop = open_shop("gtl")
    finding, = inspect(shop.pid)["findings"]
    assert (finding["kind"], finding["bytes"], finding["count"], finding["pid"]) == (
        "leak", nearly_all(shop.truth["lost"]), nearly_all(shop.truth["orders"]), shop.pid)
    assert re.search(r"\d+ blocks of type Order \(\d+ KiB\), and \d+ KiB more hangs off them", finding["text"])
    assert finding["remedy"].endswith(f"memwatch --leaks -p {shop.pid}")
    text = output("inspect", shop.pid)
    assert_fits(text)
    assert text.splitlines()[2].startswith("1. ") and finding["text"] in words(text)


def test_a_wrong_name_is_not_blamed_on_an_option():
    done = memwatch("inspect", "mw-no-such-name")
    assert done.returncode == 2 and done.stderr.startswith("memwatch: no process is named")


def test_at_lost_lists_the_lost_types(open_shop):
    text = output("inspect", "--at", "lost", open_shop("gtl").pid)
    assert re.search(r"What is lost\n.*\n.* Order\n", text) and "customers" not in text, text


def test_a_few_lost_bytes_are_counted_and_are_no_finding(open_shop):
    shop = open_shop("gs")
    report = inspect(shop.pid)
    assert 0 < report["heap_contents"]["lost"] <= shop.truth["lost"] and kinds(report) == []


def test_two_looks_name_what_grows_and_what_is_lost_and_clear_the_cache(open_shop, spawn, tmp_path):
    shop = open_shop("gtt")
    looks = TwoLooks(spawn, "-f", "json", "--record", tmp_path / "r.mw", shop.pid)
    shop.do("gtl")
    report = checked(looks.end())
    growing, leak = report["findings"]
    owners = report["heap_contents"]["owners"]
    assert (growing["kind"], growing["owner"], leak["kind"]) == ("growing", "customers", "leak")
    assert owners[0]["name"] == "customers" and owners[0]["growth"] == growing["bytes"]
    assert 2 * owners[0]["growth"] == pytest.approx(owners[0]["bytes"], rel=0.01)
    cache = row(report, "owners", "recent_pages")
    assert cache["bytes"] > owners[0]["bytes"] and abs(cache["count_growth"]) < 10
    lost_growth = report["heap_contents"]["lost_growth"]
    assert lost_growth == nearly_all(shop.truth["lost"])
    assert sum(owner["growth"] for owner in owners) + lost_growth == report["heap_contents"]["growth"]
    text = output("report", tmp_path / "r.mw")
    assert_fits(text)
    assert re.search(r"Growth .* Who holds it\n +\+.* customers.*\n +\+.* \[lost\].*\n.* recent_pages", text), text


def test_a_cache_that_turns_over_is_no_finding_and_a_buffer_that_grows_is(open_shop, spawn):
    shop = open_shop("tt")
    steady, growing = (TwoLooks(spawn, *form, shop.pid) for form in ([], ["-f", "json"]))
    shop.do("t")
    assert "No owner grew much" in steady.end()
    shop.do("b")
    finding, = checked(growing.end())["findings"]
    assert finding["owner"] == "journal" and finding["bytes"] >= 24 * MIB


@pytest.mark.parametrize("letters, grows", [("m", False), ("mg", True)])
def test_blocks_that_change_rows_are_no_growth(open_shop, spawn, letters, grows):
    shop = open_shop("ggggm")  # A bookmark into the table shares all of it, until it is dropped.
    looks = TwoLooks(spawn, "-f", "json", shop.pid)
    shop.do(letters)
    report = checked(looks.end())
    found = [(finding["owner"], finding["bytes"]) for finding in report["findings"]]
    assert found == [("customers", pytest.approx(report["heap_contents"]["growth"], rel=0.02))] * grows


def test_forked_workers_are_said_to_share(open_shop):
    text = output("inspect", open_shop("gtfff").pid)
    assert_fits(text)
    assert "summed over 4 processes; what a fork shares counts in each" in text
    assert "growth" not in text


def test_the_limit_is_of_rows(open_shop):
    shop = open_shop("gtl")
    report = inspect("-n", 1, shop.pid)
    assert [owner["name"] for owner in report["heap_contents"]["owners"]] == ["recent_pages", "[other]"]
    text = output("inspect", "-n", 1, shop.pid)
    assert "customers" not in text and re.search(r"\d+ others", text)


def test_an_attach_points_to_inspect_if_the_memory_is_older(open_shop):
    for letters, is_large in [("b", True), ("", False)]:
        shop = open_shop(letters)
        text = output("--no-touched", "--duration", "50ms", "-p", shop.pid)
        assert (f"memwatch inspect {shop.pid}" in words(text)) == is_large
