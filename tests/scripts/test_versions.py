"""The newest Go, whose table of functions does not say where the code starts."""
from going import LINKINGS, check_stacks_through_cgo
from harness import runtime


@LINKINGS
def test_stacks_through_cgo(flags, tmp_path):
    check_stacks_through_cgo(runtime("go1.26", "go"), flags, tmp_path)
