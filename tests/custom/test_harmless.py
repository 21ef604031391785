"""A program whose functions are hooked behaves as it does alone, and is still counted."""
import sys

import pytest

from harness import PATIENCE, facts, need, rounds, run, trace
from named import PIPES, POOL, assert_exact, attached, custom, probes, said, tell

ALL_GETS = ("--alloc", "get_*@size=size")
# Where `size` is on the stack, its place among the integers depends on the processor.
BY_POSITION = [f"--alloc={spec}" for spec in (
    "get_floats@size=arg1", "get_stacked@size=arg10:i32", "get_after_structs@size=0",
    "get_[vsol]*@size=arg1", "get_narrow@size=arg1:i32")]
THROWS = ("--alloc", "Pool::get@size=size", "--free", "Pool::put@ptr=block")


@pytest.mark.parametrize("build", ["O2", "O0", "guarded", "static"])
def test_every_way_of_passing_and_leaving(build):
    report, done = trace(*ALL_GETS, "--probe", "get_*", "--probe", "make_big@a=arg1,b=last",
                         "--probe", "count_down", custom("conventions." + build))
    assert_exact(report, done.stdout, ("total",))
    seen = probes(report)
    assert seen["get_or_jump"][0] == seen["count_down"][0] == 100
    assert seen["make_big"][1]["b"] == {2: 100, -7: 100}
    assert seen["make_big"][1]["a"] == {n: 1 for n in range(1, 101)} | {1: 101}


def test_the_same_without_debug_information():
    report, done = trace(*BY_POSITION, custom("conventions.bare"))
    assert report["totals"]["custom"]["total"] == facts(done.stdout)["total"] - 2 * sum(range(101))


@pytest.mark.parametrize("build", ["O2", "O0", "guarded", "own_unwinder", "static"])
def test_exceptions(build):
    report, done = trace(*THROWS, "--probe", "Pool::describe@n=arg2", custom("throws." + build))
    assert done.stdout == run(custom("throws." + build)).stdout
    assert_exact(report, done.stdout)
    [(count, values)] = probes(report).values()
    assert (count, values["n"]) == (150, {n: 1 for n in range(1, 201) if n % 4})


@pytest.mark.parametrize("library", ["libunwind.so.8", "libunwind.so.1"], ids=["nongnu", "LLVM"])
def test_exceptions_with_another_unwinder(library):
    command = ("env", f"LD_PRELOAD={library}", custom("throws.O2"))
    alone = run(*command)
    if alone.stderr or alone.returncode:
        pytest.skip(f"{library} is not installed, or does not work with this C++ library")
    report, done = trace(*THROWS, "--", *command)
    assert done.stdout == alone.stdout
    assert_exact(report, done.stdout)


def test_exceptions_without_debug_information():
    report, done = trace("--heap", "--alloc", "Pool::get@size=arg3", "--free", "Pool::put@ptr=arg2",
                         custom("throws.bare"))
    assert done.stdout == run(custom("throws.bare")).stdout
    assert_exact(report, done.stdout)


def test_an_exception_after_memwatch_has_left(spawn, tmp_path):
    shell = spawn(["sh", "-c", 'echo ready; read go; exec "$0" wait', custom("throws.O2")], **PIPES)
    assert shell.stdout.readline() == "ready\n"
    with attached(spawn, tmp_path, shell.pid, *THROWS, "--probe", "malloc"):
        tell(shell, "go", "inside")
    output, _ = shell.communicate("\n", timeout=PATIENCE)
    assert (shell.returncode, output) == (0, run(custom("throws.O2")).stdout)


def test_a_busy_program_outlives_detaches_and_kills(spawn, tmp_path):
    server = spawn([custom("pool.O2"), "busy"], **PIPES)
    assert server.stdout.readline() == "ready\n"
    for cycle in range(rounds(4, 2)):
        with attached(spawn, tmp_path, server.pid, "--sample", *POOL, "--probe", "getchar",
                      "--alloc", "pool_get_array@size=count*each", killed=cycle % 2 == 0):
            assert server.poll() is None
    server.communicate("", timeout=PATIENCE)
    assert server.returncode == 0


@pytest.mark.parametrize("command", [
    ["sort", "-r", __file__],
    ["sqlite3", ":memory:", "with recursive n(i) as (select 1 union select i + 1 from n limit 500) "
                            "select sum(i), printf('%.3f', avg(i * 1.5)) from n"],
    [sys.executable, "-S", "-c", "print(sorted({str(n): n / 3 for n in range(50)}.items()))"],
], ids=["sort", "sqlite3", "python"])
def test_every_function_of_a_real_program_and_its_libraries(command):
    command = [need(command[0]), *command[1:]]
    report, done = trace("--probe", "*", "--", *command)
    assert done.stdout == run(*command).stdout
    assert len(probes(report)) > 50 and "libc.so" in said(report, "matched")
