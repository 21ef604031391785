"""JavaScript's frames, with the node that is on the PATH."""
import pytest

import node_checks
from harness import need


@pytest.fixture
def node():
    return need("node")


@pytest.mark.parametrize("metric", ["mapped", "heap"])
def test_names(node, tmp_path, metric):
    node_checks.check_names(node, tmp_path, metric)


@pytest.mark.parametrize("metric", ["mapped", "heap"])
def test_tiers(node, tmp_path, metric):
    node_checks.check_tiers(node, tmp_path, metric)


def test_hot_code(node, tmp_path):
    node_checks.check_hot_code(node, tmp_path)


@pytest.mark.parametrize("metric", ["mapped", "heap"])
def test_reused_addresses(node, tmp_path, metric):
    node_checks.check_reused_addresses(node, tmp_path, metric)
