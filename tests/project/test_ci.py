""".ci/run adds up its steps, and fails when any of them does."""
import shutil

import pytest

from harness import SOURCE, run


def run_steps(folder, lint, guest, *steps):
    (folder / "contrib").mkdir()
    shutil.copytree(SOURCE / ".ci", folder / ".ci")
    for name, text in {"bootstrap": "true", "lint": lint, "check-aarch64": guest}.items():
        script = folder / "contrib" / name
        script.write_text(f"#!/bin/sh\n{text}\n")
        script.chmod(0o755)
    return run("bash", folder / ".ci/run", *steps)


@pytest.mark.parametrize("lint, guest, status, last_line", [
    ("true", "echo 5 passed, 0 failed, 1 skipped", 0, "10 passed, 0 failed, 2 skipped"),
    ("false", "echo 5 passed, 0 failed", 1, "10 passed, 1 failed, 0 skipped"),
    ("true", "echo 5 passed, 2 failed; echo make: Error; false", 1, "10 passed, 4 failed, 0 skipped"),
    ("true", "echo 0 passed, 0 failed", 1, "0 passed, 2 failed, 0 skipped"),
    ("true", "exit 124", 1, "0 passed, 2 failed, 0 skipped"),
])
def test_the_last_line_covers_every_step(tmp_path, lint, guest, status, last_line):
    done = run_steps(tmp_path, lint, guest, "lint", "aarch64_4k", "aarch64_16k")
    assert (done.returncode, done.stdout.splitlines()[-1]) == (status, last_line)


@pytest.mark.parametrize("step", ["aarch64_4k", "aarch64_16k"])
def test_a_step_is_given_its_list_of_skips(tmp_path, step):
    done = run_steps(tmp_path, "true", 'cat "$MW_ALLOWED_SKIPS"', step)
    assert (SOURCE / ".ci/skips/aarch64").read_text() in done.stdout
