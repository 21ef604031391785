"""Every view has a script's frames. The script is Python's, since views treat all alike."""
import json
import os
import sys

import pytest

from harness import MIB, SOURCE, load, memwatch, need, run

sys.path.append(str(SOURCE / "tests/export"))
from browser import browser  # noqa: E402, F401

JOB = """\
import sys
def hoard(mib):
    return b"<b>" * (mib * 1024 * 1024 // 3)  # </script> & more
def spare():
    return bytearray(b"y") * (12 << 20)
def main():
    kept = hoard(int(sys.argv[1])), spare()
main()
"""


def record(folder, name, mib, *options):
    done = memwatch("--heap", "--record", folder / name, *options, "--", need("python3"), folder / "job.py", mib)
    assert done.returncode == 0, done.stderr
    return folder / name


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    path = tmp_path_factory.mktemp("job")
    (path / "job.py").write_text(JOB)
    record(path, "40.mw", 40)
    return path


def report(folder, *options):
    done = memwatch("report", folder / "40.mw", *options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_the_summary_starts_at_the_line(folder):
    assert "hoard job.py:3 < main < <module>" in report(folder)


def test_json_keeps_the_native_frames_and_opens_again(folder, tmp_path):
    report(folder, "-o", tmp_path / "job.json")
    site = max((site for site in load(tmp_path / "job.json")["sites"] if site["metric"] == "heap"),
               key=lambda site: site["peak"])
    calls = [(frame["function"], frame["line"]) for frame in site["stack"] if frame.get("language") == "python"]
    assert calls == [("hoard", 3), ("main", 7), ("<module>", 8)]
    assert any(frame["function"] == "_PyEval_EvalFrameDefault" for frame in site["stack"])
    assert "hoard job.py:3 < main" in memwatch("report", tmp_path / "job.json").stdout


@pytest.mark.parametrize("form", ["stacks", "folded", "tsv", "speedscope", "flamegraph"])
def test_formats_fold_the_interpreter(folder, form):
    text = report(folder, "-f", form, "-n", 2, "--filter", "job.py", "--metric", "heap")
    assert "hoard" in text and "_PyEval_EvalFrameDefault" not in text


@pytest.mark.parametrize("by, name", [("caller", "hoard"), ("module", "job.py"), ("frame:ho*", "hoard")])
def test_grouping(folder, by, name):
    first = report(folder, "-f", "tsv", "--metric", "heap", "--by", by).splitlines()[1].split("\t")
    assert any(os.path.basename(cell) == name for cell in first[:2]), first


def test_filter(folder, tmp_path):
    report(folder, "--filter", "spare", "-o", tmp_path / "spare.json")
    assert load(tmp_path / "spare.json")["totals"]["heap"]["peak"] == pytest.approx(12 * MIB, rel=0.01)


def test_suppressions(folder, tmp_path):
    (tmp_path / "rules").write_text("leak:hoard\n")
    text = report(folder, "--suppress", tmp_path / "rules")
    assert "[suppressed]" in text and "hoard job.py" not in text and "spare job.py:5" in text


def test_pprof(folder, tmp_path):
    report(folder, "-f", "pprof", "--metric", "heap", "-o", tmp_path / "job.pb.gz")
    top = run(need("go"), "tool", "pprof", "-top", "-lines", "-cum", tmp_path / "job.pb.gz").stdout
    assert f"hoard {folder}/job.py:3" in top


def changes(old, new, tmp_path):
    done = memwatch("diff", "--metric", "heap", "-f", "json", "-o", tmp_path / "diff.json", old, new)
    assert done.returncode == 0, done.stderr
    return [site for site in json.loads((tmp_path / "diff.json").read_text())["sites"] if abs(site["growth"]) > MIB]


def test_diff_names_the_line(folder, tmp_path):
    larger = record(folder, "60.mw", 60)
    [change] = changes(folder / "40.mw", larger, tmp_path)
    assert change["growth"] == pytest.approx(20 * MIB, rel=0.01)
    assert "hoard job.py:3" in memwatch("diff", folder / "40.mw", larger).stdout


def test_diff_with_a_run_that_has_only_native_frames(folder, tmp_path):
    [change] = changes(record(folder, "native.mw", 30, "--no-script-frames"), folder / "40.mw", tmp_path)
    assert change["growth"] == pytest.approx(10 * MIB, rel=0.01)


def sources_on_page(browser, folder, tmp_path):
    report(folder, "--metric", "heap", "-o", tmp_path / "job.html")
    browser.open(tmp_path / "job.html")
    browser.one("#sites td", "hoard job.py:3").click()
    assert not browser.complaints()
    return browser.texts("#sites .source")


def test_the_page_shows_the_line_until_its_file_changes(browser, folder, tmp_path):
    lines = [line.strip() for line in JOB.splitlines()]
    assert sources_on_page(browser, folder, tmp_path) == [lines[2], lines[6], lines[7]]
    (folder / "job.py").write_text(JOB)
    assert sources_on_page(browser, folder, tmp_path) == []
