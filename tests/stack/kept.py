"""Finds the one site of a report that the traced programs of this folder make."""
import pytest
from harness import MIB, functions, program, sites

KEPT_BYTES = 37 * MIB


def built(name):
    path = program("stack/" + name)
    if not path.exists():
        pytest.skip(f"{name} is not built on this machine")
    return path


def kept_site(report, size=KEPT_BYTES):
    [site] = [site for site in sites(report, "mapped") if site.get("total") == size]
    return site


def kept_names(report, size=KEPT_BYTES):
    return functions(kept_site(report, size))


def assert_in_order(names, *expected):
    assert [name for name in names if name in expected] == list(expected), names
