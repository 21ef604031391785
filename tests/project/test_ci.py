""".ci/run adds up its steps, and fails when any of them does."""
import shutil

import pytest

from harness import SOURCE, run


@pytest.mark.parametrize("lint, guest, status, last_line", [
    ("true", "echo 5 passed, 0 failed, 1 skipped", 0, "10 passed, 0 failed, 2 skipped"),
    ("false", "echo 5 passed, 0 failed", 1, "10 passed, 1 failed, 0 skipped"),
    ("true", "echo 5 passed, 2 failed; echo make: Error; false", 1, "10 passed, 4 failed, 0 skipped"),
    ("true", "echo 0 passed, 0 failed", 1, "0 passed, 2 failed, 0 skipped"),
    ("true", "exit 124", 1, "0 passed, 2 failed, 0 skipped"),
])
def test_the_last_line_covers_every_step(tmp_path, lint, guest, status, last_line):
    (tmp_path / "contrib").mkdir()
    shutil.copytree(SOURCE / ".ci", tmp_path / ".ci")
    for name, text in {"bootstrap": "true", "lint": lint, "check-aarch64": guest}.items():
        script = tmp_path / "contrib" / name
        script.write_text(f"#!/bin/sh\n{text}\n")
        script.chmod(0o755)
    done = run("bash", tmp_path / ".ci/run", "lint", "aarch64_4k", "aarch64_16k")
    assert (done.returncode, done.stdout.splitlines()[-1]) == (status, last_line)
