"""What the manual promises to scripts, on a parent, its thread and its child."""
import json
import re

import pytest

from harness import MIB, assert_sites_add_up, facts, functions, held, memwatch, program, sites, trace

FAMILY = program("report/family")
KIB = 1024
KEPT = {"first": 2000, "second": 1000, "third": 900, "fourth": 800, "fifth": 700, "sixth": 600,
        "seventh": 500}
KEPT_BYTES = sum(KEPT.values()) * KIB


@pytest.fixture(scope="module")
def family(tmp_path_factory):
    """The recording, and the ids that the program printed."""
    path = tmp_path_factory.mktemp("family") / "run.mw"
    _, done = trace("--heap", "--record", path, "--", FAMILY)
    return path, facts(done.stdout)


def report(family, *options, status=0):
    done = memwatch("report", "-f", "json", *options, family[0])
    assert done.returncode == status, done.stderr
    whole = json.loads(done.stdout)
    assert_sites_add_up(whole)
    return whole


def group(family, by, key):
    [row] = [site for site in sites(report(family, "--by", by), "heap") if site["key"] == key]
    return row


def test_processes_have_their_parent_and_exit(family):
    whole, ids = report(family), family[1]
    parent, child = whole["processes"]
    assert (parent["pid"], child["pid"], child["parent"]) == (ids["parent"], ids["child"], ids["parent"])
    assert whole["exit"] == parent["exit"] == {"status": 0, "signal": None}
    assert child["exit"] == {"status": 3, "signal": None}


def test_what_a_child_inherits_is_neither_allocated_nor_leaked_again(family):
    whole = report(family)
    child = whole["processes"][1]["totals"]
    assert child["heap"]["end"] == child["heap"]["total"] == 44 * KIB
    assert held(whole, "heap", "keep_all", at="end") == KEPT_BYTES
    assert child["mapped"]["peak"] > KEPT_BYTES


def test_a_site_has_its_count_and_sizes(family):
    churn, kept = sorted(sites(report(family), "heap", "third"), key=lambda site: site["end"])
    assert (churn["count"], churn["min_size"], churn["max_size"]) == (500, 900, 900)
    assert (kept["count"], kept["min_size"], kept["end"]) == (1, 900 * KIB, 900 * KIB)


def test_what_was_not_measured_is_absent(family):
    whole = report(family)
    assert not {"touched", "custom"} & set(whole["totals"]) and not sites(whole, "pss")
    assert sites(whole, "rss")
    for figures in (whole["totals"]["rss"], whole["totals"]["pss"], *sites(whole, "rss")):
        assert "total" not in figures


def test_a_group_has_the_calls_that_its_stacks_share(family):
    row = group(family, "frame:keep_*", "keep_all")
    assert row["end"] == KEPT_BYTES
    assert functions(row)[:2] == ["keep_all", "main"]
    keep_all, main = row["stack"][:2]
    assert keep_all["file"].endswith("family.c") and keep_all["line"] is keep_all["offset"] is None
    assert main["line"] and main["offset"]
    assert functions(group(family, "caller", "hold"))[0] == "hold"
    assert "main" not in functions(group(family, "caller", "hold"))
    assert functions(group(family, "thread", str(family[1]["thread"])))[0] == "in_thread"


@pytest.mark.parametrize("by", ["caller", "module", "process", "thread", "size", "frame:f*"])
def test_a_limit_and_suppressions_keep_the_totals_of_any_grouping(family, by, tmp_path):
    (tmp_path / "rules").write_text("leak:^second$\n")
    folded = report(family, "--by", by, "-n", 1, "--suppress", tmp_path / "rules")
    assert folded["totals"] == report(family)["totals"]
    assert held(folded, "heap", "[suppressed]", at="end") == KEPT["second"] * KIB


def test_a_budget_leaves_out_the_agent(family):
    whole = report(family, "--max", "mapped=1", status=1)
    agent = held(whole, "mapped", "[memwatch]")
    assert agent > 0
    assert whole["budgets"][0]["value"] == whole["totals"]["mapped"]["peak"] - agent


def test_a_filter_that_matches_nothing_says_so(family):
    assert "matched nothing" in memwatch("report", "--filter", "no such text", family[0]).stdout


@pytest.mark.parametrize("arguments", [[], ["alone"]], ids=["tree", "alone"])
def test_a_heap_summary_fits_one_screen_with_every_answer(arguments):
    text = memwatch("--heap", "--", FAMILY, *arguments).stderr
    assert len(text.splitlines()) <= 24, text
    for heading in ("Heap at the peak", "Heap never freed"):
        assert re.search(rf"^{heading}.*\n +2\.0 MiB .* hold \S+ < first ", text, re.M), text
    assert re.search(r"^Allocates most often\n +500 .*100% temporary", text, re.M), text


def test_inherited_pages_are_not_said_to_be_kept_back_by_malloc(family):
    text = memwatch("report", family[0]).stdout
    resident = re.search(r"malloc held ([\d.]+) MiB", text)
    assert resident and float(resident[1]) * MIB < 1.5 * KEPT_BYTES, text
