"""Budgets and comparisons, as a CI job uses them."""
import json

import pytest

from harness import MIB, functions, memwatch, program

HOLDER = program("report/holder")
REBUILT = program("report/holder_rebuilt")


def save(path, *command):
    done = memwatch("-o" if path.suffix == ".json" else "--record", path, *command)
    assert done.returncode == 0, done.stderr
    return path


def test_a_budget_that_fails_names_the_stack():
    assert memwatch("--max", "rss=64M", "--", HOLDER, 32, 0).returncode == 0
    done = memwatch("--max", "rss=32M", "-o", "/dev/null", "--", HOLDER, 32, 0)
    assert done.returncode == 123
    assert "grow_cache" in done.stderr.partition("Budget exceeded: rss@peak")[2]


def test_suppressed_leaks_pass_and_new_ones_fail(tmp_path):
    rules = tmp_path / "lsan.supp"
    rules.write_text("# An old friend.\nleak:^known_leak$\n")
    gate = ("--heap", "--suppress", rules, "--max", "heap@end=0", "--", HOLDER, 1)
    done = memwatch(*gate, 0)
    assert done.returncode == 0, done.stderr
    done = memwatch(*gate, 1)
    blamed = done.stderr.partition("Budget exceeded")[2]
    assert done.returncode == 123
    assert "new_leak" in blamed and "known_leak" not in blamed


@pytest.mark.parametrize("names", [("a.json", "b.json"), ("a.mw", "b.mw"), ("a.json", "b.mw")])
def test_a_rebuild_changes_only_the_site_that_grew(names, tmp_path):
    old = save(tmp_path / names[0], "--", HOLDER, 16, 0)
    new = save(tmp_path / names[1], "--", REBUILT, 40, 0)
    done = memwatch("diff", "-f", "json", "--metric", "mapped", "--max-growth", "rss=10%+1M",
                    old, new)
    grown = [site for site in json.loads(done.stdout)["sites"] if abs(site["growth"]) > MIB]
    assert done.returncode == 1
    assert [(site["status"], site["old"], site["new"]) for site in grown] == [
        ("changed", 16 * MIB, 40 * MIB)]
    assert "grow_cache" in functions(grown[0])
    assert "grow_cache" in done.stderr and "load_table" not in done.stderr
    assert memwatch("diff", "--max-growth", "rss=10%+1M", new, old).returncode == 0


def test_an_unchanged_program_passes_twenty_times(tmp_path):
    old = save(tmp_path / "old.json", "--heap", "--", HOLDER, 8, 100)
    for _ in range(20):
        new = save(tmp_path / "new.json", "--heap", "--", HOLDER, 8, 100)
        done = memwatch("diff", "--max-growth", "heap=0%", "--max-growth", "heap@end=0%",
                        "--max-growth", "rss=5%", "--max-growth", "mapped=1%", old, new)
        assert done.returncode == 0, done.stdout
        assert "No site changed in heap@peak" in done.stdout


def test_tsv_lists_the_growth(tmp_path):
    old = save(tmp_path / "old.json", "--", HOLDER, 16, 0)
    new = save(tmp_path / "new.json", "--", HOLDER, 20, 0)
    head, first, *_ = memwatch("diff", "-f", "tsv", "--metric", "mapped", old, new).stdout.split("\n")
    row = dict(zip(head.split("\t"), first.split("\t"), strict=True))
    assert int(row["growth"]) == 4 * MIB and "grow_cache" in row["stack"]


def test_a_gate_on_a_figure_that_one_side_lacks_is_an_error(tmp_path):
    old = save(tmp_path / "old.json", "--", HOLDER, 1, 0)
    done = memwatch("diff", "--max-growth", "heap=1%", old, old)
    assert done.returncode == 2
    assert "old.json: heap was not measured" in done.stderr


@pytest.mark.parametrize("by", ["process", "thread", "size"])
def test_groups_that_json_lacks_need_recordings(by, tmp_path):
    summed = save(tmp_path / "old.json", "--", HOLDER, 1, 0)
    whole = save(tmp_path / "new.mw", "--", HOLDER, 2, 0)
    done = memwatch("diff", "--by", by, summed, whole)
    assert (done.returncode, done.stdout) == (2, "") and "use recordings" in done.stderr
    assert memwatch("diff", "--by", by, whole, whole).returncode == 0
