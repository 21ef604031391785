"""Yama's levels. They are the whole machine's, so they are set only in a throw-away guest."""
import shutil
from pathlib import Path

import pytest
from attaching import TARGET
from harness import EMULATED, ORDINARY, PIPES, hear, run

SCOPE = Path("/proc/sys/kernel/yama/ptrace_scope")


@pytest.mark.skipif(not (EMULATED and SCOPE.exists()), reason="Yama is set only in the emulated guest")
@pytest.mark.parametrize("level, launches", [(1, True), (2, False)])
def test_the_level_is_named_and_its_remedies_work(level, launches, spawn, public):
    target = spawn([shutil.copy(TARGET, public), "grower", "unwilling"], **PIPES, **ORDINARY)
    hear(target, "pid")
    before = SCOPE.read_text()
    SCOPE.write_text(str(level))
    try:
        done = run(public / "memwatch", "-p", target.pid, **ORDINARY)
        assert done.returncode == 125 and f"ptrace_scope is {level}" in done.stderr
        light = run(public / "memwatch", "--light", "--duration", "10ms", "-p", target.pid, **ORDINARY)
        assert light.returncode == 0, light.stderr
        assert run(public / "memwatch", "true", **ORDINARY).returncode == (0 if launches else 125)
    finally:
        SCOPE.write_text(before)
