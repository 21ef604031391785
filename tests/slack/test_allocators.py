"""Allocators other than glibc's: their names, the walk of jemalloc's heap, and renamed builds."""
import re

import pytest
from harness import MIB, SOURCE, held, need, run, trace, wait_until
from layouts import built, findings, inspect, keep, layout_of, library, start

# What jemalloc counts as allocated, and is its own: the stacks of each thread's cache.
CACHE_STACK_BYTES = 64 << 10


@pytest.mark.parametrize("name, file", [("jemalloc", "libjemalloc.so.2"), ("mimalloc", "libmimalloc.so.2"),
                                        ("tcmalloc", "libtcmalloc_minimal.so.4")])
def test_a_preloaded_allocator_is_named(spawn, name, file):
    process, _ = keep(spawn, "none", LD_PRELOAD=library(file))
    assert inspect(process.pid)["heap_contents"]["allocator"] == name


@pytest.mark.parametrize("build", ["keeper-musl", "keeper-musl-stripped", "keeper-tcmalloc-stripped"])
def test_a_linked_allocator_is_named(spawn, build):
    layout = layout_of(keep(spawn, "none", build=build)[0].pid)
    assert (layout["allocator"], layout["walked"]) == (build.split("-")[1], 0)


@pytest.mark.parametrize("options", ["narenas:2", "tcache:false"])
@pytest.mark.parametrize("build", ["extents", "extents-stripped"])
def test_jemalloc_agrees_with_its_statistics(spawn, build, options):
    _, said, blocks = start(spawn, [built(build)], MALLOC_CONF=f"dirty_decay_ms:-1,{options}")
    layout = layout_of(said["pid"])
    assert (layout["allocator"], layout["partial"], layout["warnings"]) == ("jemalloc", 0, "")
    assert {addr: layout["blocks"].get(addr) for addr in blocks} == blocks
    assert layout["count"] - len(blocks) <= 4
    assert layout["cached"] == said["cached"]
    assert 0 <= said["allocated"] - layout["in_use"] - layout["cached"] <= 2 * CACHE_STACK_BYTES
    # Each large block has a spare page, which is neither in use nor free. On arm64 its pages are 64K.
    spare = said["active"] - said["allocated"] + said["dirty"] - (layout["free"] - layout["cached"])
    large_count = sum(size >= 4 * said["page"] for size in layout["blocks"].values())
    assert 0 <= spare - large_count * said["page"] <= (said["allocated"] - layout["in_use"]) / 4
    assert 0.9 * said["dirty"] < layout["trimmable"] <= said["dirty"]


def test_redis(spawn, tmp_path):
    def ask(*words):
        return run(need("redis-cli"), "-s", tmp_path / "socket", *words).stdout

    server = spawn([need("redis-server"), "--port", 0, "--unixsocket", tmp_path / "socket", "--save", "",
                    "--enable-debug-command", "local", "--logfile", tmp_path / "log"], cwd=tmp_path)
    wait_until(lambda: "PONG" in ask("ping"), "redis")
    assert "OK" in ask("debug", "populate", 50000, "key", 300)
    used = int(re.search(r"used_memory:(\d+)", ask("info", "memory"))[1])
    contents = inspect(server.pid)["heap_contents"]
    assert contents["allocator"] == "jemalloc"
    assert contents["in_use"] == pytest.approx(used, rel=0.02)
    assert contents["count"] > 3 * 50000 and contents["lost"] < used / 100


@pytest.fixture(scope="module")
def pool(tmp_path_factory):
    """pool.c with a jemalloc whose functions are renamed, as a library that builds it in does."""
    folder, archive = tmp_path_factory.mktemp("pool"), library("libjemalloc_pic.a")
    symbols = run(need("nm"), "-g", "--defined-only", archive).stdout
    names = set(re.findall(r" [TW] (?!je_|_Z)(\w+)$", symbols, re.M))
    for argv in ([need("objcopy"), *(f"--redefine-sym={name}=je_pool_{name}" for name in names), archive, "pool.a"],
                 [need("gcc"), "-O1", "-pthread", "-o", "pool", SOURCE / "tests/slack/pool.c", "pool.a", "-lm"],
                 [need("strip"), "-o", "stripped", "pool"]):
        done = run(*argv, cwd=folder)
        assert done.returncode == 0, done.stderr
    return folder


def test_a_renamed_jemalloc_counts_as_heap(pool):
    report, _ = trace("--heap", "--", pool / "pool")
    assert held(report, "heap", "load_column") == 48 * MIB
    assert report["findings"] == [] and "slack" not in report


@pytest.mark.parametrize("mode", ["--heap", "--sample"])
def test_an_allocator_without_names_is_not_called_slack(pool, mode):
    report, _ = trace(mode, "--", pool / "stripped")
    finding, = findings(report, "unseen-allocator")
    assert finding["bytes"] == pytest.approx(48 * MIB, rel=0.15) and "jemalloc" in finding["text"]
    assert "unstripped" in finding["remedy"]  # Which the test above runs.
    assert findings(report) == [] and "slack" not in report


def test_the_larger_of_two_allocators_is_walked(spawn, pool):
    process, _, _ = start(spawn, [pool / "stripped"])
    layout = layout_of(process.pid)
    assert (layout["allocator"], layout["beside"]) == ("jemalloc", "glibc")
    assert list(layout["blocks"].values()).count(MIB) == 48
