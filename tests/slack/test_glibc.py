"""The walk of glibc's heap, against the workload's own list of blocks, mallinfo and malloc_trim."""
import functools
import json
import os
from pathlib import Path

import pytest
from harness import MIB, PAGE, SOURCE, hear, memwatch, need, program, run, runtime, tell
from layouts import layout_of, start

SHAPES = ["mixed", "threads", "heaps", "mapped", "mixed foreign-break", "mixed blocked-break",
          "threads forked", "small-nodes"]
# Folders with a lib64/ or lib/x86_64-linux-gnu/, to try further versions by hand.
MORE = os.environ.get("MW_MORE_GLIBCS", "").split()


def sysroot(name):
    return runtime(name, "../x86_64-conda-linux-gnu/sysroot").resolve()


@functools.cache
def built_for_oldest():
    root, path = sysroot("glibc2.28"), program("slack/heaps-2.28")
    done = run(need("gcc"), f"--sysroot={root}", f"-B{root}/usr/lib64", f"-L{root}/usr/lib64",
               "-D_GNU_SOURCE", "-O1", "-fno-builtin", "-pthread", "-o", path,
               SOURCE / "tests/slack/heaps.c")
    assert done.returncode == 0, done.stderr
    return path


def command(build):
    if build.startswith("heaps"):
        return [program("slack/" + build)]
    root = Path(build) if build in MORE else sysroot(build)
    loader = next(root.rglob("libc.so.6")).with_name("ld-linux-x86-64.so.2")
    return [loader, "--library-path", loader.parent, built_for_oldest()]


def check(process, said, held, most_threads=3, trim_unit=8 * PAGE):
    layout = layout_of(said["pid"])
    assert (layout["allocator"], layout["partial"], layout["warnings"]) == ("glibc", 0, "")
    assert {addr: layout["blocks"].get(addr) for addr in held} == held
    # A thread has a tcache and a table of thread-local storage; a static program has a few more.
    assert layout["count"] - len(held) <= 2 * most_threads + 7
    assert layout["free"] - layout["cached"] == said["free"]
    assert layout["mapped_count"] == said["mapped_count"]
    assert all(addr in layout["blocks"] for addr, _ in layout["pins"])
    assert sum(size for _, size in layout["pins"]) <= layout["free_resident"] <= layout["free"]
    tell(process, "\n")
    assert layout["trimmable"] == pytest.approx(hear(process, "trimmed"), abs=trim_unit)
    return layout


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("build", ["heaps", "heaps-static"])
def test_blocks_free_and_trimmable_bytes(spawn, build, shape):
    layout = check(*start(spawn, [*command(build), *shape.split()]))
    assert layout["arenas"] == {"threads": 4, "heaps": 2}.get(shape.split()[0], 1)


@pytest.mark.parametrize("shape", ["mixed threads heaps mapped small-nodes",
                                   "foreign-break threads blocked-break forked"])
@pytest.mark.parametrize("build", ["glibc2.28", "glibc2.34", "glibc2.39", *MORE])
def test_other_versions(spawn, build, shape):
    assert check(*start(spawn, [*command(build), *shape.split()]), 4)["cached"] > 0


@pytest.mark.parametrize("tunable", ["tcache_count=0", "tcache_count=500", "tcache_max=100000",
                                     "mxfast=0", "arena_max=2", "hugetlb=1", "hugetlb=2"])
@pytest.mark.parametrize("build", ["heaps", *MORE])
def test_tunables(spawn, build, tunable):
    process, said, held = start(spawn, [*command(build), "mixed", "threads", "mapped"],
                                GLIBC_TUNABLES="glibc.malloc." + tunable)
    # With huge pages, malloc_trim shortens the top by whole ones.
    layout = check(process, said, held, trim_unit=2 * MIB if "hugetlb" in tunable else 8 * PAGE)
    assert (layout["cached"] == 0) == (tunable == "tcache_count=0")


def test_a_block_with_a_corrupt_header_is_left_to_be_scanned(spawn):
    _, said, _ = start(spawn, [program("slack/heaps"), "threads", "overflow"])
    layout = layout_of(said["pid"])
    assert layout["partial"] and "is corrupt" in layout["warnings"]
    assert "iB of it is in none of the figures" in layout["warnings"]
    assert not any(start <= said["victim"] + offset < end
                   for start, end in layout["own"] for offset in (0, 69 << 10))
    assert said["last"] in layout["blocks"]  # The walk went on at the next free chunk.


def test_a_heap_that_is_corrupt_at_every_try_is_inspected_with_one_warning(spawn):
    _, said, _ = start(spawn, [program("slack/heaps"), "threads", "overflow"])
    report = json.loads(memwatch("inspect", "-f", "json", said["pid"]).stdout)
    assert report["heap_contents"]["partial"] and report["heap_contents"]["owners"]
    assert [(row["kind"], row["count"]) for row in report["warnings"]] == [("partial-heap", 1)]


def test_a_broken_list_of_freed_blocks_is_reported(spawn):
    _, said, _ = start(spawn, [program("slack/heaps"), "threads", "write-after-free"])
    layout = layout_of(said["pid"])
    assert layout["partial"] and "a list of freed blocks" in layout["warnings"]
    assert said["victim"] not in layout["blocks"]
