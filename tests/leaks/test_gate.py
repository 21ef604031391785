"""`lost` in budgets, recordings, saved reports, diff and every view."""
import csv
import io
import json

import pytest
from harness import PIPES, load, memwatch, sites, trace
from leaks.fates import reported, said, workload

LIVE_OVER_BUDGET, LIVE_FAILED = 123, 125
OVER_BUDGET, FAILED = 1, 2


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    """A folder with a recording and a report of each, and the bytes that the leaky one lost."""
    folder = tmp_path_factory.mktemp("runs")
    for name, option, words in [("plain", "--heap", []), ("clean", "--leaks", ["clean"]),
                                ("leaky", "--leaks", [])]:
        done = memwatch(option, "--record", folder / f"{name}.mw", "-o", folder / f"{name}.json",
                        "--", workload("shapes"), *words)
        assert done.returncode == 0, done.stderr
    return folder, {site: fate.lost for site, fate in said(done.stdout).items() if fate.lost}


def figures(report):
    keys = ("lost", "lost_count", "lost_directly", "owner", "owner_bytes", "end")
    return sorted(json.dumps([site[key] for key in keys]) for site in sites(report, "heap"))


def test_a_live_gate():
    trace("--leaks", "--max", "heap@lost=0", "--", workload("shapes"), "clean")
    _, done = trace("--leaks", "--max", "heap@lost=0", "--", workload("shapes"),
                    status=LIVE_OVER_BUDGET)
    assert "heap@lost" in done.stderr and "dropped_large" in done.stderr


@pytest.mark.parametrize("kind", ["mw", "json"])
def test_files_give_the_same_figures_and_findings(runs, kind):
    folder, _ = runs
    live = load(folder / "leaky.json")
    again = json.loads(memwatch("report", "-f", "json", folder / f"leaky.{kind}").stdout)
    assert figures(again) == figures(live)
    assert again["totals"]["heap"] == live["totals"]["heap"]
    assert again["findings"] == live["findings"]


@pytest.mark.parametrize("kind", ["mw", "json"])
def test_the_gate_on_files(runs, kind, tmp_path):
    folder, lost = runs

    def status(name, *options):
        return memwatch("report", "--max", "heap@lost=0", *options, folder / f"{name}.{kind}")

    assert status("clean").returncode == 0
    assert status("leaky").returncode == OVER_BUDGET
    assert status("plain").returncode == FAILED and "--leaks" in status("plain").stderr
    rules = tmp_path / "rules"
    rules.write_text("".join(f"leak:^{site}$\n" for site in lost))
    assert status("leaky", "--suppress", rules).returncode == 0
    rules.write_text("".join(f"leak:^{site}$\n" for site in lost if site != "self_linked"))
    done = status("leaky", "--suppress", rules, "-f", "json")
    assert done.returncode == OVER_BUDGET
    assert json.loads(done.stdout)["budgets"][0]["value"] == lost["self_linked"]


@pytest.mark.parametrize("kind", ["mw", "json"])
def test_rules_for_all_that_is_lost_directly_cover_what_hangs_off_it(runs, kind, tmp_path):
    folder, lost = runs
    direct = [site for site in lost if reported(load(folder / "leaky.json"), site).lost_directly]
    assert "list_payload" in lost and "list_payload" not in direct

    def judged(suppressed):
        (tmp_path / "rules").write_text("".join(f"leak:^{site}$\n" for site in suppressed))
        return memwatch("report", "--max", "heap@lost=0", "--suppress", tmp_path / "rules",
                        "-f", "json", folder / f"leaky.{kind}")

    done = judged(direct)
    assert done.returncode == 0
    assert kind == "json" or json.loads(done.stdout)["findings"] == []
    (budget,) = json.loads(judged(set(direct) - {"list_head"}).stdout)["budgets"]
    assert budget["value"] >= lost["list_head"] + lost["list_payload"]


def test_the_gate_on_an_inspection(spawn):
    """The service has dropped one block of 77777 bytes."""
    service = spawn([workload("service")], **PIPES)
    assert service.stdout.readline() == "done\n"
    assert memwatch("inspect", "--max", "heap@lost=77K", service.pid).returncode == 0
    assert memwatch("inspect", "--max", "heap@lost=75K", service.pid).returncode == OVER_BUDGET


def test_diff(runs):
    folder, lost = runs
    clean, leaky, plain = (folder / f"{name}.json" for name in ("clean", "leaky", "plain"))
    done = memwatch("diff", "--max-growth", "heap@lost=0%", "-f", "json", clean, leaky)
    assert done.returncode == OVER_BUDGET
    assert json.loads(done.stdout)["totals"]["heap"]["lost"]["growth"] == sum(lost.values())
    assert memwatch("diff", "--max", "heap@lost=0", leaky, clean).returncode == 0
    assert memwatch("diff", "--max-growth", "heap@lost=0%", plain, leaky).returncode == FAILED


def test_the_finding(runs):
    folder, lost = runs
    (finding,) = load(folder / "leaky.json")["findings"]
    assert (finding["kind"], finding["bytes"]) == ("leak", sum(lost.values()))
    assert "dropped_large" in finding["text"]
    assert "-f stacks --at lost" in finding["remedy"]
    stacks = memwatch("report", "-f", "stacks", "--at", "lost", folder / "leaky.mw").stdout
    assert all(site in stacks for site in lost) and "in_global" not in stacks
    assert load(folder / "clean.json")["findings"] == []


def test_the_summary_tells_direct_from_indirect_and_names_holders(runs):
    lines = memwatch("report", "--at", "lost", "-n", 9, runs[0] / "leaky.mw").stdout.splitlines()
    assert any("list_payload" in line and "(indirectly)" in line for line in lines)
    assert not any("list_head" in line and "directly" in line for line in lines)
    lines = memwatch("report", runs[0] / "leaky.mw").stdout.splitlines()
    assert any("in_chain" in line and "held by registry" in line for line in lines)


def test_formats_follow_the_moment(runs):
    folder, lost = runs

    def written(form, *options):
        done = memwatch("report", "--at", "lost", "-f", form, *options, folder / "leaky.mw")
        assert done.returncode == 0, done.stderr
        return done.stdout

    rows = [row for row in csv.DictReader(io.StringIO(written("tsv")), delimiter="\t")
            if row["metric"] == "heap"]
    assert [(row["function"], int(row["lost"])) for row in rows[:len(lost)]] == sorted(
        lost.items(), key=lambda pair: -pair[1])
    assert {row["owner"] for row in rows if row["function"] == "in_chain"} == {"registry"}
    assert sum(int(line.split()[-1]) for line in written("folded").splitlines()) == sum(lost.values())
    assert json.loads(written("speedscope"))["profiles"][0]["endValue"] == sum(lost.values())
    assert "dropped_large" in written("flamegraph") and "in_chain" not in written("flamegraph")


@pytest.mark.parametrize("by", ["size", "thread", "caller"])
def test_any_grouping_adds_up(runs, by):
    folder, lost = runs
    report = json.loads(memwatch("report", "-f", "json", "--by", by, folder / "leaky.mw").stdout)
    assert sum(site["lost"] for site in sites(report, "heap")) == sum(lost.values())
    assert all(site["lost"] <= site["end"] for site in sites(report, "heap"))


def test_a_merge_with_a_run_that_was_not_scanned_cannot_be_judged(runs, tmp_path):
    done = memwatch("report", "--max", "heap@lost=0", runs[0] / "clean.mw", runs[0] / "plain.mw")
    assert done.returncode == FAILED and "not scanned" in done.stderr
    merged = tmp_path / "merged.json"
    memwatch("report", "-o", merged, runs[0] / "clean.mw", runs[0] / "plain.mw")
    done = memwatch("diff", "--max", "heap@lost=0", runs[0] / "clean.json", merged)
    assert done.returncode == FAILED and "Within every budget" not in done.stdout


@pytest.mark.parametrize("options, remedy", [(["--heap", "--max", "heap@lost=0"], "add --leaks"),
                                             (["--at", "lost"], "add --leaks"),
                                             (["--leaks", "--max", "rss@lost=0"], "use heap")])
def test_a_run_that_would_have_no_figure_does_not_start(options, remedy):
    done = memwatch(*options, "--", "echo", "ran")
    assert (done.returncode, done.stdout) == (LIVE_FAILED, "") and remedy in done.stderr
