"""Stacks of every shape, in programs built in every way."""
import re
from pathlib import Path

import pytest
from harness import AARCH64, SOURCE, facts, need, run, trace
from kept import assert_in_order, built, kept_names, kept_site

BUILDS = ["shapes", "shapes-static", "shapes-debug-frame", "shapes-musl",
          "shapes-signed" if AARCH64 else "shapes-bare"]
X86_ONLY = pytest.mark.skipif(AARCH64, reason="its program is built for x86 only")
CHAINS = {
    "plain": ["keep", "plain", "main"],
    "large": ["keep", "large", "main"],
    "realigned": ["keep", "realigned", "main"],
    "signalled": ["keep", "handler", "signalled", "main"],
    "faulted": ["keep", "handler", "leaf", "faulted", "main"],
    "threaded": ["keep", "worker"],
}


def names_of(build, shape, *options):
    return kept_names(trace(*options, "--", built(build), shape)[0])


@pytest.mark.parametrize("shape", CHAINS)
@pytest.mark.parametrize("build", BUILDS)
def test_whole_chain(build, shape):
    names = names_of(build, shape)
    if (build, shape) == ("shapes-bare", "realigned"):
        # With no table, nothing tells how far the stack was moved.
        names = names[:names.index("main") + 1]
    assert_in_order(names, *CHAINS[shape])
    assert len(names) < len(CHAINS[shape]) + 12


@X86_ONLY
@pytest.mark.parametrize("build", ["shapes-bare", "shapes-chained"])
def test_many_calls_with_no_table_with_frame_pointers_or_without(build):
    assert_in_order(names_of(build, "crowded"), "keep", "plain", "crowded", "main")


def test_stack_runs_from_the_syscall_to_the_entry_point():
    names = names_of("shapes-static", "plain")
    assert "mmap" in names[0] and names[-1] == "_start"


def test_coroutine_ends_at_its_own_start():
    names = names_of("shapes-static", "coroutine")
    assert_in_order(names, "keep", "routine")
    assert len(names) == names.index("routine") + 2, names


def test_signal_inside_the_vdso():
    site = kept_site(trace("--", built("shapes"), "in_vdso")[0])
    assert "[vdso]" in [frame["module"] for frame in site["stack"]]
    # aarch64's vdso has no table, and from there on frame pointers are needed.
    outer = [] if AARCH64 else ["main"]
    assert_in_order([frame["function"] for frame in site["stack"]], "handler", "in_vdso", *outer)


@pytest.mark.parametrize("options, depth", [([], 128), (["--depth", "5"], 5)])
def test_depth_is_cut(options, depth):
    stack = kept_site(trace(*options, "--", built("shapes"), "deep")[0])["stack"]
    assert len([frame for frame in stack if frame["function"] == "descend"]) == depth - 2


@pytest.mark.parametrize("build", BUILDS)
def test_corrupt_stack_keeps_its_sound_part(build):
    assert_in_order(names_of(build, "corrupt"), "keep", "smash")


def test_lines_and_inlined_calls():
    source = (SOURCE / "tests/stack/shapes.c").read_text().splitlines()
    lines = {match[1]: number for number, text in enumerate(source, 1)
             if (match := re.search(r"/\* calls (\w+)", text))}
    stack = kept_site(trace("--", built("shapes"), "plain")[0])["stack"]
    frames = {frame["function"]: frame for frame in stack}
    assert_in_order(list(frames), "keep", "inlined", "plain", "main")
    assert (frames["inlined"]["line"], frames["plain"]["line"]) == (lines["keep"], lines["inlined"])
    assert frames["plain"]["file"].endswith("shapes.c")
    assert frames["plain"]["module"] == str(built("shapes").resolve())


def test_stripped_program_gives_offsets_for_addr2line():
    stack = kept_site(trace("--", built("shapes-stripped"), "large")[0])["stack"]
    own = [frame for frame in stack if frame["module"].endswith("shapes-stripped")]
    assert {frame["function"] for frame in own} == {None}
    named = run(need("addr2line"), "-f", "-e", built("shapes"), *(hex(f["offset"]) for f in own))
    assert named.stdout.splitlines()[::2] == ["keep", "large", "main", "_start"]


def test_cxx_names():
    names = kept_names(trace("--", built("names"))[0])
    assert_in_order(names, "shop::Shelf::stock(int) const",
                    "void shop::fill<shop::Shelf>(shop::Shelf const&, int)", "main")


def test_generated_code_is_crossed_and_named():
    report, done = trace("--", built("jit"))
    Path(f"/tmp/perf-{facts(done.stdout)['pid']}.map").unlink()
    assert_in_order(kept_names(report), "keep", "JS:*generated app.js:1", "enter", "main")


@X86_ONLY
def test_32_bit_program():
    try:
        run(built("narrow"))
    except OSError:
        pytest.skip("the kernel runs no 32-bit programs")
    assert_in_order(kept_names(trace("--", built("narrow"))[0]), "keep", "middle", "begin")
