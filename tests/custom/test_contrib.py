"""The option files and uftrace_allocs, on the programs that they are for."""
import collections
import os
import re
import sys
import textwrap

import pytest

from harness import BUILD, SOURCE, facts, held, need, need_to_run, run, trace, warning_kinds
from named import FAULTS, count_of, custom

WITH_MEMWATCH = {**os.environ, "PATH": f"{BUILD}:{os.environ['PATH']}"}
# It leaves without finalizing, which would free everything.
PYTHON = """
import posix, sys
made = [bytes(n) for n in range(2, 3000)]
total = sum(map(sys.getsizeof, made))
del made[::3]
print("total", total, "\\nend", sum(map(sys.getsizeof, made)), flush=True)
posix._exit(0)
"""
LUA = """
collectgarbage("stop")
kept = {}
for n = 1, 5000 do kept[n] = {tostring(n), n} end
io.write(string.format("held %d", collectgarbage("count") * 1024))
os.exit(0)
"""


def with_options(name, *command, **options):
    report, done = trace("--options", SOURCE / "contrib/allocators" / name, *command, **options)
    assert not warning_kinds(report) & FAULTS, report["warnings"]
    return report, facts(done.stdout)


def need_symbol(pattern, path):
    """Looks in the program, and in the debug file that goes by its build id."""
    ids = re.findall(r"Build ID: (\w\w)(\w+)", run(need("readelf"), "-n", path, check=True).stdout)
    debug_files = [f"/usr/lib/debug/.build-id/{folder}/{name}.debug" for folder, name in ids]
    if not re.search(rf" [tT] {pattern}\b", run(need("nm"), path, *debug_files).stdout):
        pytest.skip(f"the debug symbols of {path} are not installed")


@pytest.mark.parametrize("name, python, allocator", [
    ("cpython", "python3-dbg", "pymalloc"), ("cpython-pgo", sys.executable, "pymalloc_debug")])
def test_cpython(name, python, allocator):
    python = need(python)
    need_symbol("_PyMem_DebugMalloc", python)
    report, own = with_options(name, "--depth=12", python, "-S", "-c", PYTHON,
                               env={"PYTHONMALLOC": allocator})
    assert {at: held(report, "custom", "bytes_new", at) for at in ("total", "end")} == own


def test_the_manual_s_walk_through(tmp_path):
    need_symbol("_PyMem_DebugMalloc", "/usr/bin/python3")
    manual = (SOURCE / "doc/allocators.md").read_text(encoding="utf-8")
    script = re.search(r"`orders.py`.*\n\n((?:    .*\n)+)", manual)[1]
    (tmp_path / "orders.py").write_text(textwrap.dedent(script))
    (tmp_path / "contrib").symlink_to(SOURCE / "contrib")
    commands = re.findall(r"^    \$ ((?:.*\\\n)*.*)", manual, re.MULTILINE)
    runs = [run("sh", "-c", command, cwd=tmp_path, env=WITH_MEMWATCH) for command in commands]
    assert [done.returncode for done in runs] == [0, 0, 0], runs
    assert re.search(r"50,000x +_?PyBytes_|50,000x +bytes_", runs[0].stderr)
    assert "50000 allocations of 233 bytes" in runs[1].stdout
    assert re.search(r"by \*Py.*\n +11 MiB .* _?PyBytes_", runs[2].stdout)


def test_lua():
    lua = need("lua")
    need_symbol("(l|luaL)_alloc", lua)
    report, own = with_options("lua", lua, "-e", LUA)
    # What it allocates after it has looked: a string, and room on its stack.
    assert 0 <= report["totals"]["custom"]["end"] - own["held"] < 1000


def test_apr():
    need_to_run(custom("libraries.O2"), "apr")
    report, own = with_options("apr", custom("libraries.O2"), "apr")
    for moment in ("peak", "end", "total"):
        assert held(report, "custom", "use_pool", moment) == own[moment]
    assert count_of(report, "use_pool") == own["count"]


def test_boehm_gc():
    need_to_run(custom("libraries.O2"), "gc")
    report, own = with_options("boehm-gc", custom("libraries.O2"), "gc")
    assert held(report, "custom", "use_collector", "total") == own["total"]
    assert count_of(report, "use_collector") == own["count"]
    assert "end" not in report["totals"]["custom"]


def uftrace_allocs(*args):
    return run(sys.executable, SOURCE / "contrib/compat/uftrace_allocs", *args, env=WITH_MEMWATCH)


@pytest.mark.parametrize("build", ["O0", "O2"])
def test_uftrace_allocs(build, tmp_path):
    done = uftrace_allocs(tmp_path, custom("objects." + build))
    assert done.returncode == 0, done.stderr
    own = collections.defaultdict(list)
    for kind, *rest in map(str.split, done.stdout.splitlines()):
        own[kind].append(rest)
    tables = {path.name: [row.split("\t") for row in path.read_text().splitlines()]
              for path in tmp_path.iterdir()}
    typed, by_type = tables.pop("typed.tsv"), tables.pop("by-type.tsv")
    assert tables == {
        "all-untyped.tsv": [["obj_len"], *own["untyped"]],
        "strings.tsv": [["func_name", "str_len"], *own["string"]],
        "slabs.tsv": [["func_name", "slab_len"],
                      *(["Slab<int>* NewSlab<int>(int)", n] for [n] in own["slab"])],
        "reserve.tsv": [["func_name", "num_items"],
                        *(["List<int>::reserve(int)", n] for [n] in own["reserve"])],
    }
    assert typed[0] == ["func_name"] and ["Word* Alloc<Word>()"] in typed
    assert [row[0].partition("* Alloc<")[0] for row in typed[1:]] == [row[0] for row in own["typed"]]
    sizes = collections.defaultdict(list)
    for name, size in own["typed"]:
        sizes[name].append(int(size))
    sizes["Slab<int>"] = [4 * int(n) for [n] in own["slab"]]
    sizes["[string]"] = [int(n) + 9 for _, n in own["string"]]
    assert sorted(by_type[1:]) == sorted([name, str(sum(each)), str(len(each))]
                                         for name, each in sizes.items())
    assert done.stderr.endswith(f"num MarkSweepHeap::Allocate() = {len(own['untyped'])}\n")


def test_uftrace_allocs_on_another_program_writes_nothing(tmp_path):
    done = uftrace_allocs(tmp_path, custom("pool.O2"))
    assert done.returncode == 125 and "matched no function" in done.stderr
    assert not list(tmp_path.iterdir())
