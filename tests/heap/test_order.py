"""The model checker's verdict on the order of records, and on three ways to break it."""
import pytest
from harness import SOURCE, need, run


def verdict(folder, *defines):
    generated = run(need("spin"), *defines, "-a", SOURCE / "tests/heap/order.pml", cwd=folder)
    assert generated.returncode == 0, generated.stdout
    assert run(need("cc"), "-DSAFETY", "-w", "-o", "pan", "pan.c", cwd=folder).returncode == 0
    return run(folder / "pan", "-w22", cwd=folder).stdout


def test_the_protocol_keeps_the_order(tmp_path):
    said = verdict(tmp_path)
    assert "errors: 0" in said and "too small" not in said and "not completed" not in said


@pytest.mark.parametrize("mistake", ["NO_RELEASE", "NO_SEQUENCE", "NO_CUT"])
def test_the_model_notices_a_mistake(tmp_path, mistake):
    assert "assertion violated" in verdict(tmp_path, f"-D{mistake}")
