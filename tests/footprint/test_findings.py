"""file-cache, huge-pages and collected-heap, and the runtimes' heaps as kinds."""
import os
import re
import sys
import tempfile
from pathlib import Path

import pytest

from harness import BUILD, MIB, PIPES, functions, hear, load, memwatch, need, run, sites, tell, trace
from watching import NEEDS, Watch, findings, promised
from watching import watched  # noqa: F401

HERE = Path(__file__).resolve().parent
JVM = ["-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-Xmx512m"]


def heap_bytes(report, runtime, at="peak"):
    return sum(site[at] for site in sites(report, "footprint") if site.get("detail") == runtime)


def test_a_mapped_file_is_named_and_not_needed():
    # The usual temporary folder may be in memory.
    with tempfile.TemporaryDirectory(dir=BUILD) as folder:
        with open(Path(folder) / "data", "wb") as data:
            data.truncate(96 * MIB)
        report, _ = trace("--max", "footprint=20M", "--", NEEDS, "map=8", "file=96", "unmap", cwd=folder)
        assert not trace("--", NEEDS, "map=128", "file=96", cwd=folder)[0]["findings"]
    [finding] = report["findings"]
    assert (finding["kind"], finding["bytes"]) == ("file-cache", promised(96 * MIB))
    assert "Most is data, mapped by map_file" in finding["text"] and "map_file" in functions(finding)
    assert report["totals"]["footprint"]["peak"] == promised(8 * MIB)


def test_a_memory_file_is_no_file_cache():
    report, _ = trace("--", NEEDS, "shared=96")
    assert report["totals"]["filecache"]["peak"] < 4 * MIB and not findings(report, "file-cache")


@pytest.fixture
def huge_pages():
    setting = Path("/sys/kernel/mm/transparent_hugepage/enabled")
    if not setting.exists() or "[never]" in setting.read_text():
        pytest.skip("transparent huge pages are off")


def test_sparse_huge_pages_are_found_and_the_remedy_works(huge_pages, tmp_path):
    recording, path = tmp_path / "run.mw", tmp_path / "replayed.json"
    report, _ = trace("--record", recording, "--", NEEDS, "sparse=128", "unmap")
    [finding] = report["findings"]
    assert (finding["kind"], finding["bytes"]) == ("huge-pages", promised(128 * MIB))
    assert "sparse" in functions(finding) and "prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0)" in finding["remedy"]
    memwatch("report", "-o", path, recording, check=True)
    assert load(path)["findings"] == report["findings"]
    cured, _ = trace("--", NEEDS, "no-huge-pages", "sparse=128")
    assert cured["totals"]["footprint"]["peak"] < 4 * MIB and not cured["findings"]


@pytest.mark.parametrize("use", ["write=128", "clear"])
def test_huge_pages_that_come_to_be_used_are_healthy(huge_pages, watched, use):
    watch = watched(f"sparse=128 wait {use} unmap wait")
    assert findings(watch.first, "huge-pages")
    watch.go_on()
    assert not watch.snapshot()["findings"]


def test_sparse_huge_pages_from_before_an_attach(huge_pages, watched):
    [finding] = watched("sparse=128 wait", []).first["findings"]
    assert (finding["kind"], finding["bytes"]) == ("huge-pages", promised(128 * MIB))


def test_the_arenas_of_python_are_a_heap_but_no_collected_one():
    code = "kept = [None] * 400_000\nfor i in range(400_000): kept[i] = b'%0367d' % i"
    report, _ = trace("--", sys.executable, "-c", code)
    assert heap_bytes(report, "Python") == pytest.approx(400_000 * 400, rel=0.06)
    assert not findings(report, "collected-heap")


def grown_under_attach(spawn, folder, command):
    target = spawn(command, cwd=folder, **PIPES)
    watch = Watch(spawn, folder / "report.json", "-p", hear(target, "pid"))
    assert not watch.snapshot()["findings"]
    tell(target, "g")
    hear(target, "pid")
    [finding] = findings(watch.end(), "collected-heap")
    assert finding["pid"] == target.pid
    return finding


def launched(folder, runtime, command):
    """The finding of a program that keeps much. One that keeps little has none."""
    assert not trace("--", *command, 4, cwd=folder)[0]["findings"]
    report, _ = trace("--", *command, 128, cwd=folder)
    [finding] = findings(report, "collected-heap")
    assert finding["text"].startswith(runtime)
    assert finding["bytes"] == heap_bytes(report, runtime)
    # Among many mappings, the last growth before a peak may not have been split yet.
    unsplit = report["totals"]["footprint"]["kinds"].get("unexplained", {"peak": 0})["peak"]
    assert finding["bytes"] + unsplit > 127 * MIB and finding["bytes"] > unsplit
    return finding


def test_go(spawn, tmp_path):
    go, keep = need("go"), tmp_path / "keep"
    env = {**os.environ, "GOFLAGS": "", "GOPROXY": "off"}
    run(go, "build", "-o", keep, HERE / "keep.go", env=env, check=True)
    launched(tmp_path, "Go", [keep])
    finding = grown_under_attach(spawn, tmp_path, [keep, 64, "PROFILE"])
    assert finding["bytes"] > 63 * MIB
    top = run(go, *finding["remedy"].split(": go ")[1].split(), cwd=tmp_path, env=env, check=True)
    assert "main.filled" in top.stdout


def test_java(spawn, tmp_path):
    java = [need("java"), *JVM]
    run(need("javac"), *("-J" + flag for flag in JVM), "-d", tmp_path, HERE / "Keep.java", check=True)
    assert "jcmd ID GC.class_histogram" in launched(tmp_path, "Java", [*java, "Keep"])["remedy"]
    command = grown_under_attach(spawn, tmp_path, [*java, "Keep", 64])["remedy"].split(": ")[1]
    assert re.search(r"^ +1: .* \[J", run(*command.split(), check=True).stdout, re.MULTILINE)


def test_node(tmp_path):
    node = need("node")
    flag = re.search(r"--\S+\w", launched(tmp_path, "V8", [node, HERE / "keep.js"])["remedy"])[0]
    run(node, flag, HERE / "keep.js", 32, cwd=tmp_path, check=True)
    [profile] = tmp_path.glob("*.heapprofile")
    assert '"fill"' in profile.read_text()
