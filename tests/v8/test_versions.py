"""Each release of Node whose layout is known."""
import pytest

import node_checks
from harness import runtime


@pytest.fixture(params=["node18", "node20", "node22", "node24"])
def node(request):
    return runtime(request.param, "node")


@pytest.fixture(params=["node18", "node24"])
def oldest_or_newest(request):
    return runtime(request.param, "node")


def test_names(node, tmp_path):
    node_checks.check_names(node, tmp_path, "mapped")


def test_tiers(node, tmp_path):
    node_checks.check_tiers(node, tmp_path, "mapped")


def test_hot_code(node, tmp_path):
    node_checks.check_hot_code(node, tmp_path)


def test_reused_addresses(oldest_or_newest, tmp_path):
    node_checks.check_reused_addresses(oldest_or_newest, tmp_path, "heap")


def test_collections_that_move_everything(oldest_or_newest):
    node_checks.check_collections(oldest_or_newest)


def test_with_a_debugger(oldest_or_newest, tmp_path):
    node_checks.check_debugged(oldest_or_newest, tmp_path)
