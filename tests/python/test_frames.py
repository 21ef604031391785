"""Python's frames among the native ones, with the system's interpreter, which is stripped."""
import struct
from pathlib import Path

import pytest
from harness import functions, held, run, sites, trace, warning_kinds
from pythons import (DEBIAN, ENVIRONMENT, ONLY_HOLDERS, PROGRAMS, assert_agrees, line_of, play,
                     script_frames)

SCENES = PROGRAMS / "scenes.py"


@pytest.mark.parametrize("scenes", [
    "calls long_code generators signals at_exit", "brief_code", "threads", "coroutines", "forks",
    "pools", "execs"])
def test_stacks_are_the_interpreters_own(scenes):
    assert "heap" in play(DEBIAN, scenes.split(), "--heap")["totals"]


def test_without_the_agent_and_with_a_sample():
    play(DEBIAN, ["calls", "brief_code", "threads"])
    play(DEBIAN, ["calls", "brief_code", "threads"], "--sample=4K")


def test_greenlets():
    if run(DEBIAN, "-c", "import greenlet").returncode:
        pytest.skip("greenlet is not installed")
    play(DEBIAN, ["greenlets"], "--objects")


@pytest.mark.parametrize("metric", ["mapped", "heap"])
def test_a_call_from_c_stands_among_its_native_frames(metric):
    site = sites(play(DEBIAN, ["calls"], "--heap"), metric, "key_of")[0]
    names = functions(site)
    assert not site["stack"][0].get("language")
    assert names.index("calls") - names.index("key_of") > 2
    assert names.index("calls") + 1 == names.index("<module>") < names.index("PyEval_EvalCode")


@pytest.mark.parametrize("depth", [8, 30])
def test_native_frames_do_not_crowd_out_the_scripts(depth):
    report = play(DEBIAN, ["deep"], "--heap", "--depth", depth, depth=depth)
    for site in sites(report, "heap", "hold_block"):
        assert len({frame["offset"] for frame in site["stack"] if "language" not in frame}) <= depth


def test_threads_without_the_gil_and_finalisation():
    report, _ = trace("--heap", "--", DEBIAN, PROGRAMS / "finalising.py")
    squeezing = ("squeeze", str(PROGRAMS / "finalising.py"), line_of("finalising.py", "compress("))
    tops = {script_frames(site)[:1] for site in sites(report, "heap", "deflateInit2_")}
    assert (squeezing,) in tops <= {(squeezing,), ()}
    assert held(report, "heap", "Last.__del__", at="total") >= 3 << 20


def test_a_named_allocator_has_them_too():
    report, done = trace(*ONLY_HOLDERS, "--alloc", "mmap@size=arg2", "--", DEBIAN, SCENES, "calls",
                         env=ENVIRONMENT)
    report["sites"] = [{**site, "metric": "mapped"} for site in sites(report, "custom")]
    assert_agrees(report, done.stdout, "mapped")


def test_a_lost_block_has_its_line():
    script = ("import ctypes\nmalloc = ctypes.CDLL(None).malloc\nmalloc.restype = None\n"
              "def lose():\n for _ in range(100): malloc(5000)\nlose()")
    report, _ = trace("--leaks", "--filter", "lose", "--", DEBIAN, "-S", "-c", script)
    found = [site for site in sites(report, "heap") if script_frames(site)[:1] == (("lose", "<string>", 5),)]
    # Stale words of the interpreter's hold a few blocks; how many depends on the addresses.
    assert 80 * 5000 <= sum(site.get("lost", 0) for site in found) <= 100 * 5000


def test_no_script_frames():
    report, _ = trace("--heap", "--no-script-frames", "--", DEBIAN, "-c", "bytearray(1 << 24)")
    assert held(report, "heap", "PyEval_EvalCode") >= 1 << 24
    assert not any(script_frames(site) for site in report["sites"])


def test_an_unknown_version_gets_native_frames_and_a_warning(tmp_path):
    version = int(run(DEBIAN, "-c", "import sys; print(sys.hexversion)").stdout)
    known, later = (struct.pack("<Q", number) for number in (version, version + (40 << 16)))
    python = tmp_path / "python3"
    python.write_bytes(Path(DEBIAN).read_bytes().replace(known, later))
    python.chmod(0o755)
    report, _ = trace("--objects", "--", python, "-c", "bytearray(1 << 24)")
    assert warning_kinds(report) - {"no-symbols"} == {"no-script-frames", "heap-gap"}
    assert held(report, "heap", "PyEval_EvalCode") >= 1 << 24
    assert not any(script_frames(site) for site in report["sites"])


BROKEN_LINK = """
import ctypes, mmap, sys
def victim():
    frame = ctypes.c_void_p.from_address(id(sys._getframe()) + 24).value
    link = ctypes.c_void_p.from_address(frame + int(sys.argv[1]))
    saved, link.value = link.value, int(sys.argv[2], 0) or frame
    blocks = bytearray(1 << 22), mmap.mmap(-1, 1 << 22)
    link.value = saved
victim()
"""


@pytest.mark.parametrize("target", ["0x10", "0xdead00000008", "0xfffffffffffffff8", "0"])
def test_a_link_that_leads_nowhere_or_in_a_circle_harms_nothing(target):
    if run(DEBIAN, "-V").stdout.split(".")[1] != "11":
        pytest.skip("its offsets are those of Python 3.11")
    report, _ = trace("--heap", "--filter", "victim", "--", DEBIAN, "-c", BROKEN_LINK, 48, target)
    assert held(report, "heap", "victim") >= 1 << 22
    assert held(report, "mapped", "victim") >= 1 << 22


STALE_LINK = """
import ctypes, mmap, sys
def victim():
    pages = mmap.mmap(-1, 1 << 16)
    frame = ctypes.c_void_p.from_address(id(sys._getframe()) + 24).value
    link = ctypes.c_void_p.from_address(frame + 48)
    saved, link.value = link.value, ctypes.addressof(ctypes.c_char.from_buffer(pages))
    before = bytearray(5000)
    pages.close()
    after = bytearray(5000)
    link.value = saved
victim()
"""


def test_a_link_into_a_page_that_has_been_unmapped_since_harms_nothing():
    if run(DEBIAN, "-V").stdout.split(".")[1] != "11":
        pytest.skip("its offsets are those of Python 3.11")
    report, _ = trace("--heap", "--filter", "victim", "--", DEBIAN, "-c", STALE_LINK)
    assert held(report, "heap", "victim", at="total") >= 2 * 5000
