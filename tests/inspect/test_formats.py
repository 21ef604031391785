"""Saved inspections, their comparison, and the formats for other tools."""
import csv
import io
import json
import re
from xml.etree import ElementTree

import pytest

from harness import memwatch
from inspecting import TwoLooks, checked, inspect, nearly_all, open_shop, output, row  # noqa: F401


def table(text):
    rows = list(csv.DictReader(io.StringIO(text), delimiter="\t", quoting=csv.QUOTE_NONE))
    assert all(None not in line and None not in line.values() for line in rows)
    return {(line["metric"], line["key"]): line for line in rows}


@pytest.mark.parametrize("letters", ["gtl", "glff"])
def test_a_recording_and_a_saved_report_give_the_same_screen(open_shop, spawn, tmp_path, letters):
    shop = open_shop(letters)
    recording, saved = tmp_path / "r.mw", tmp_path / "r.json"
    looks = TwoLooks(spawn, "--show-contents", "--record", recording, shop.pid)
    shop.do("g")
    screen = looks.end()
    output("report", recording, "-o", saved)
    assert output("report", recording) == screen and output("report", saved) == screen
    first, again = checked(saved.read_text()), checked(output("report", "-f", "json", saved))
    for key in ("types", "owners", "by_arena", "in_use", "growth"):
        assert again["heap_contents"][key] == first["heap_contents"][key]
    assert again["findings"] == first["findings"]


def test_recordings_of_several_inspections_are_added_up(open_shop, tmp_path):
    shops, paths = [open_shop("gl"), open_shop("g")], [tmp_path / "a.mw", tmp_path / "b.mw"]
    for shop, path in zip(shops, paths):
        output("inspect", "--record", path, shop.pid)
    report = checked(output("report", "-f", "json", *paths))
    assert row(report, "types", "Customer")["count"] == 2 * shops[0].truth["customers"]
    assert [(finding["kind"], finding["pid"]) for finding in report["findings"]] == [("leak", shops[0].pid)]
    text = output("report", *paths)
    assert "Who holds it" in text and "allocated" not in text


def test_tsv_has_the_owners_and_types_of_the_json(open_shop):
    shop = open_shop("gl")
    report, rows = inspect(shop.pid), table(output("inspect", "-f", "tsv", "--show-contents", shop.pid))
    owner, order = rows["owner", "customers"], rows["type", "Order"]
    assert (int(owner["end"]), owner["detail"], owner["start"]) == (
        row(report, "owners", "customers")["bytes"], "global", "")
    assert int(order["lost_count"]) == nearly_all(shop.truth["orders"]) and ";Customer;" in owner["stack"]
    assert any(metric == "footprint" for metric, _ in rows)


def test_the_flame_graph_is_by_owner(open_shop):
    shop = open_shop("gtl")
    report = inspect(shop.pid)
    paths = [line.rpartition(" ") for line in output("inspect", "-f", "folded", shop.pid).splitlines()]

    def below(owner):
        return sum(int(size) for path, _, size in paths if path.split(";")[0] == owner)

    assert below("customers") == row(report, "owners", "customers")["bytes"]
    assert below("[lost]") == nearly_all(shop.truth["lost"])
    picture = ElementTree.fromstring(output("inspect", "-f", "flamegraph", shop.pid))
    titles = [title.text.splitlines() for title in picture.findall(".//{*}g/{*}title")]
    assert f"({below('customers')} bytes" in dict(titles)["customers"]
    assert "customers" in output("inspect", "-f", "speedscope", shop.pid)


@pytest.fixture
def saved(open_shop, tmp_path):
    shop = open_shop("gtt")
    old, new = tmp_path / "old.json", tmp_path / "new.mw"
    output("inspect", "-o", old, shop.pid)
    output("inspect", "--record", new, shop.do("gtl").pid)
    return shop, old, new


def test_diff_ranks_owners_and_types_by_growth(saved):
    shop, old, new = saved
    text = output("diff", old, new)
    assert re.search(r"Who holds it\n +\+.* customers.*\n +\+.* \[lost\]", text), text
    changes = json.loads(output("diff", "-f", "json", old, new))["heap_contents"]
    lost = changes["lost"]
    assert lost["old"] == 0 and lost["new"] == lost["growth"] == nearly_all(shop.truth["lost"])
    first = changes["owners"][0]
    assert first["name"] == "customers" and first["new_count"] == pytest.approx(2 * first["old_count"], abs=20)
    assert sum(owner["growth"] for owner in changes["owners"]) + lost["new"] == changes["in_use"]["growth"]
    assert int(table(output("diff", "-f", "tsv", old, new))["owner", "customers"]["growth"]) == first["growth"]
    assert table(output("diff", "-f", "tsv", new, old))["type", "Order"]["status"] == "gone"


def test_diff_has_gates(saved):
    _, old, new = saved
    blame = output("diff", "--max-growth", "heap=10%", old, new, status=1).split("Budget")[1]
    assert re.search(r"^ +\+1\.4 MiB  customers .* Customer", blame, re.M), blame
    output("diff", "--max-growth", "heap@lost=0%+1k", old, new, status=1)
    output("diff", "--max-growth", "heap=10%", "--max-growth", "heap@lost=0%", new, old)


@pytest.mark.parametrize("damage, cause", [
    (lambda contents: contents.update(types=3), "types"),
    (lambda contents: contents["owners"][0].pop("name"), "name"),
    (lambda contents: contents["owners"][0].update(bytes="many"), "bytes"),
])
def test_a_damaged_report_is_refused(saved, damage, cause):
    _, old, _ = saved
    report = json.loads(old.read_text())
    damage(report["heap_contents"])
    done = memwatch("report", "-", input=json.dumps(report))
    assert done.returncode == 2 and cause in done.stderr
