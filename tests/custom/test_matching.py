"""Which functions a pattern finds, and what is said of those that cannot be used."""
import pytest

from harness import memwatch, trace, warning_kinds
from named import FAULTS, POOL, assert_exact, count_of, custom, probes, said


def has_clone(name):
    return b"zone_get.constprop" in custom(name).read_bytes()


@pytest.mark.parametrize("size", ["size*scale", "arg3*arg4"])
def test_the_arguments_of_a_clone_are_found(size):
    report, done = trace("--alloc", f"zone_get@size={size}", custom("clones.O2"))
    assert_exact(report, done.stdout, ("total",))


def test_a_clone_without_debug_information_is_refused():
    if not has_clone("clones.bare"):
        report, _ = trace("--alloc", "zone_get@size=arg1", custom("clones.bare"))
        assert "LLVM may have dropped" in said(report, "unsure-arguments")
        return
    report, done = trace("--alloc", "zone_get@size=arg4", custom("clones.bare"), status=125)
    assert "arguments may have moved" in done.stderr and "count 400" in done.stdout
    assert "custom" not in report["totals"]


def test_aliases_count_once_under_their_best_known_name():
    report, _ = trace("--probe", "*malloc", custom("pool.O2"), "plain")
    assert 20001 <= probes(report)["malloc"][0] < 20010
    assert "__libc_malloc" not in probes(report)


def test_inlined_calls_are_mentioned():
    report, _ = trace("--probe", "sometimes_inlined", custom("clones.O2"))
    assert probes(report)["sometimes_inlined"][0] == 100
    assert "sometimes_inlined in main" in said(report, "inlined")


def test_the_free_of_a_block_from_an_inlined_call_is_no_fault():
    report, _ = trace("--alloc", "sometimes_inlined@size=size", "--free", "zone_put@ptr=block",
                      custom("clones.O2"))
    assert count_of(report) == 100 and report["totals"]["custom"]["end"] == 0
    assert warning_kinds(report) & (FAULTS | {"inlined"}) == {"inlined"}


def test_a_function_that_is_only_inlined():
    done = memwatch("--probe", "always_inlined", custom("clones.O2"))
    assert done.returncode == 125 and "inlined every call" in done.stderr


def test_a_free_that_cannot_be_patched_invents_no_leaks():
    report, done = trace("--alloc", "zone_get@size=size*2", "--free", "unsized@ptr=arg1",
                         custom("clones.O2"))
    assert_exact(report, done.stdout, ("total",))
    assert "--free skips unsized: its size" in said(report, "skipped")
    assert not {"peak", "end"} & report["totals"]["custom"].keys()


def test_the_number_of_matches_is_in_the_summary():
    done = memwatch("--probe", "pool_get*", custom("pool.O2"))
    assert "'pool_get*' matched 6 functions" in " ".join(done.stderr.split())


@pytest.mark.parametrize("pattern, nearest", [("pool_gte", "pool_get"), ("Pool_Put*", "pool_put"),
                                              ("get_tagged", "pool_get_tagged")])
def test_no_match_gives_the_nearest_names(pattern, nearest):
    done = memwatch("--alloc", pattern + "@size=arg1", custom("pool.O2"))
    assert done.returncode == 125 and "count 0" in done.stdout
    assert f"nearest names are {nearest}" in done.stderr


def test_a_method_without_its_class():
    done = memwatch("--probe", "describe", custom("throws.O2"))
    assert done.returncode == 125 and "Pool::describe" in done.stderr


def test_a_blank_after_the_question_mark():
    report, _ = trace("--probe", "? zone_put", custom("clones.O2"))
    assert probes(report)["zone_put"][0] == 200


def test_a_pattern_that_need_not_match():
    report, done = trace(*POOL, "--alloc", "?absent@size=1", custom("pool.O2"), "plain")
    assert_exact(report, done.stdout)


@pytest.mark.parametrize("spec, program, words", [
    ("pool_get@size=length", "pool.O2", "no parameter 'length' (it has: size)"),
    ("pool_get@size=arg2", "pool.O2", "it takes 1 integer or pointer argument"),
    ("pool_put@size=8", "pool.O2", "does not return an address"),
    ("get_floats@size=a", "conventions.O2", "neither an integer nor a pointer"),
    ("get_floats@size=size", "conventions.bare", "no debug information"),
])
def test_an_expression_that_does_not_fit(spec, program, words):
    done = memwatch("--alloc", spec, custom(program))
    assert done.returncode == 125 and words in done.stderr


@pytest.mark.parametrize("options", [["--alloc", "f"], ["--alloc", "f[@size=1"],
                                     ["--probe", "f@n=arg1+1"], ["--free", "f@ptr=arg1"]])
def test_a_mistake_is_refused_before_the_run(options):
    done = memwatch(*options, custom("pool.O2"))
    assert (done.returncode, done.stdout) == (125, "")
    assert options[0] in done.stderr
