"""Small cases of what the outside suites meet only now and then."""
import pytest
from harness import program, sites, trace

CHILDREN = 150


@pytest.mark.parametrize("call", ["brk", "munmap", "exec"])
def test_a_kill_in_mid_call_leaves_nothing_unexplained(call):
    report, _ = trace("--", program("soak/killer"), call)
    assert len(report["processes"]) == 1 + CHILDREN
    assert not sites(report, "mapped", "[unexplained]")
