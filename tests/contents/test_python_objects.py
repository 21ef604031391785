"""Python's objects by type, and its variables as owners."""
import os
from pathlib import Path

import pytest

from contents.inspection import inspect
from harness import need, runtime, warning_kinds

ORDERS = Path(__file__).with_name("orders.py")


def inspect_orders(python, allocator="pymalloc"):
    return inspect(python, "-B", ORDERS, env={**os.environ, "PYTHONMALLOC": allocator})


def check_orders(seen):
    said, count = seen.said, seen.said["count"]
    assert {name: seen.types[name]["count"] for name in ("Item", "Tag", "Order", "Knot")} == \
        dict.fromkeys(("Item", "Tag", "Order", "Knot"), count)
    assert said["tag"] <= seen.types["Tag"]["bytes"] / count < said["tag"] + 17

    items = seen.owners["stock.shelf.items"]
    assert items["bytes"] > said["codes"] and items["path"] == ["dict", "Item", "str"]
    assert seen.owners["stock.scans"]["bytes"] == pytest.approx(said["scans"], rel=0.01)
    # Stale words in the blocks make other variables seem to share a few of the objects.
    for name in ("stock.shelf.recent", "stock.Shelf.labels"):
        assert seen.owners[name]["count"] == pytest.approx(count, rel=0.05)
    backlog = seen.owners["backlog in pack"]
    assert (backlog["kind"], backlog["count"]) == ("stack", pytest.approx(count, rel=0.05))
    assert seen.owners["Python's garbage collector"]["count"] == pytest.approx(count, rel=0.1)

    assert seen.heap["lost_count"] < 10  # The interpreter does lose an object or two as it starts.
    assert "secret" not in seen.text and seen.owners["stock.accounts"]["bytes"] > 500_000
    assert "no-objects" not in warning_kinds(seen.report)


@pytest.mark.parametrize("allocator", ["pymalloc", "malloc"])
def test_the_systems_python(allocator):
    check_orders(inspect_orders(need("python3"), allocator))


@pytest.mark.parametrize("version", ["3.9", "3.10", "3.11", "3.12", "3.13", "3.14"])
def test_each_version(version):
    check_orders(inspect_orders(runtime("python" + version, "python3")))


def check_warned(seen):
    assert "no-objects" in warning_kinds(seen.report)
    assert not {"Item", "dict"} & set(seen.types)


def test_debugging_hooks_get_a_warning():
    check_warned(inspect_orders(need("python3"), "debug"))


def test_a_free_threaded_version_gets_a_warning():
    check_warned(inspect_orders(runtime("python3.14t", "python3"), "default"))
