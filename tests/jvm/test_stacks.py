"""Java's frames in the distribution's JDK, whose libjvm is stripped."""
import pytest
import shapes
from harness import need


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    return shapes.build(need("javac"), tmp_path_factory.mktemp("java"))


@pytest.mark.parametrize("tier", shapes.TIERS)
def test_stacks_are_the_jvms_own(built, tier):
    shapes.check_tier(need("java"), built, tier)
