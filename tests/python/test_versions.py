"""Every version of CPython, as conda-forge builds it and stripped."""
from pathlib import Path

import pytest
from harness import functions, held, need, program, run, runtime, sites, trace
from pythons import (DEBIAN, ENVIRONMENT, PROGRAMS, assert_agrees_with_tracemalloc,
                     assert_attach_is_whole_and_undone, play, trace_objects)

VERSIONS = ["3.9", "3.10", "3.11", "3.12", "3.13", "3.13t", "3.14", "3.14t"]
SCENES = "calls long_code brief_code generators threads signals forks at_exit".split()
every_version = pytest.mark.parametrize("version", VERSIONS)


def python_of(version):
    return runtime(f"python{version}", "python3")


def home_of(version):
    return str(python_of(version).parent.parent)


@pytest.fixture(scope="module")
def stripped(tmp_path_factory):
    """A copy without symbols, whose name tells nothing. It finds its library beside it."""
    folder = tmp_path_factory.mktemp("stripped")

    def copy(version):
        original = python_of(version)
        path = folder / version / "bin" / "interpreter"
        if not path.exists():
            path.parent.mkdir(parents=True)
            (folder / version / "lib").symlink_to(home_of(version) + "/lib")
            assert run(need("strip"), "-o", path, original).returncode == 0
        return path

    return copy


@every_version
def test_stacks_are_the_interpreters_own(version, stripped):
    play(stripped(version), SCENES, "--objects")


@every_version
def test_each_call_stands_at_the_eval_loop_that_runs_it(version, stripped):
    def shapes(report):
        return {tuple(frame["function"] if "language" in frame else frame["offset"]
                      for frame in site["stack"] if not frame.get("inlined"))
                for metric in ("mapped", "heap") for site in sites(report, metric, "hold")
                if site["total"] >= 1 << 18}

    scenes = ["calls", "generators"]
    whole = play(python_of(version), scenes, "--objects")
    for site in whole["sites"]:
        kinds = "".join("s" if "language" in frame else "L" if "_PyEval_EvalFrameDefault" in name
                        else "" if frame.get("inlined") else "n"
                        for frame, name in zip(site["stack"], functions(site)))
        assert "sn" not in kinds and not kinds.endswith("s"), functions(site)
    assert shapes(play(stripped(version), scenes, "--objects")) == shapes(whole)


@every_version
def test_objects_agree_with_tracemalloc(version, stripped):
    assert_agrees_with_tracemalloc(trace_objects(stripped(version)), python_of(version))


@pytest.mark.parametrize("version", ["3.9", "3.12", "3.14t"])
def test_an_attach_sees_them_and_is_undone(version, stripped, spawn, tmp_path):
    assert_attach_is_whole_and_undone(spawn, stripped(version), tmp_path / "report.json")


@pytest.mark.parametrize("version", ["3.10", "3.14t"])
def test_coroutines(version, stripped):
    play(stripped(version), ["coroutines"], "--objects", "--sample=4K")


@every_version
def test_finalisation_with_threads_that_allocate(version, stripped):
    report, _ = trace("--heap", "--filter", "squeeze", "--", stripped(version),
                      PROGRAMS / "finalising.py")
    assert sites(report, "heap", "squeeze")


@pytest.mark.parametrize("version", ["3.12", "3.14"])
def test_perf_trampolines(version, stripped):
    report = play(stripped(version), ["calls", "generators"], "--heap", flags=["-X", "perf"])
    for process in report["processes"]:
        Path(f"/tmp/perf-{process['pid']}.map").unlink()


def test_compiled_code(stripped):
    enabled = run(python_of("3.14"), "-c", "import sys; print(sys._jit.is_enabled())",
                  env={"PYTHON_JIT": "1"})
    assert enabled.stdout == "True\n"
    play(stripped("3.14"), ["hot"], "--objects", PYTHON_JIT="1")


@pytest.mark.parametrize("version", ["3.9", "3.12"])
def test_a_library_that_is_loaded_and_unloaded(version):
    """The script uses no extension, which would keep it loaded. From 3.13 this crashes alone."""
    script = "def fill():\n return [bytes(300) for _ in range(10_000)], bytearray(1 << 22)\nfill()"
    report, _ = trace("--objects", "--filter", "fill", "--", program("python/embedder"),
                      f"{home_of(version)}/lib/libpython{version}.so", script,
                      env={**ENVIRONMENT, "PYTHONHOME": home_of(version)})
    assert report["warnings"] == []
    assert held(report, "heap", "fill", at="total") == pytest.approx(2 * (3_330_000 + (1 << 22)), rel=0.15)
    assert sites(report, "mapped", "fill")


@pytest.mark.parametrize("version, allocator", [("3.9", "pymalloc"), ("3.12", ""), ("3.14", "")])
def test_an_interpreter_that_is_initialised_again(version, allocator):
    """That resets the allocator's tables: from 3.12 always, and before if PYTHONMALLOC is set."""
    library = f"{home_of(version)}/lib/libpython{version}.so"
    script = "def fill():\n return [bytes(300) for _ in range(10_000)]\nfill()"
    report, _ = trace("--objects", "--filter", "fill", "--", program("python/embedder"), library,
                      "keep", script,
                      env={**ENVIRONMENT, "PYTHONHOME": home_of(version), "PYTHONMALLOC": allocator})
    assert report["warnings"] == []
    assert held(report, "heap", "fill", at="total") == pytest.approx(2 * 4_000_000, rel=0.15)


def test_a_second_interpreters_code_is_not_taken_for_earlier_code_at_its_address():
    """The agent counts the deaths of the first one's code objects only."""
    report, _ = trace("--heap", "--", DEBIAN, PROGRAMS / "second_interpreter.py",
                      f"{home_of('3.11')}/lib/libpython3.11.so", home_of("3.11"), env=ENVIRONMENT)
    for number in range(10):
        assert held(report, "mapped", f"step{number}") >= 40 << 20, number
