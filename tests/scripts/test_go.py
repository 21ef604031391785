"""Debian's Go."""
from going import LINKINGS, check_stacks_through_cgo
from harness import need


@LINKINGS
def test_stacks_through_cgo(flags, tmp_path):
    check_stacks_through_cgo(need("go"), flags, tmp_path)
