"""tests/run.py must never count a failure as a success."""
import os
import sys

import pytest

from harness import SOURCE, run

MIXED = """import pytest
def test_good(): pass
def test_bad(): assert 1 == 2
def test_absent(): pytest.skip("no such tool")
"""


@pytest.mark.parametrize("name, text, status, shown, last_line", [
    ("tap", "echo 'ok 1 - a'; echo 'ok 2 - b'", 0, "PASS", "2 passed, 0 failed"),
    ("tap", "echo 'ok 1 - a'; echo 'not ok 2 - b'", 1, "not ok 2", "1 passed, 1 failed"),
    ("tap", "echo 'not ok 1 # SKIP a'", 0, "skipped 1: a", "0 passed, 0 failed, 1 skipped"),
    ("crash", "echo 'ok 1 - a'; kill -9 $$", 1, "status -9", "1 passed, 1 failed"),
    ("plain", "true", 0, "PASS", "1 passed, 0 failed"),
    ("plain", "echo why not; exit 77", 0, "why not", "0 passed, 0 failed, 1 skipped"),
    ("test_mixed.py", MIXED, 1, "no such tool", "1 passed, 1 failed, 1 skipped"),
    ("test_empty.py", "", 1, "status 5", "0 passed, 1 failed"),
])
def test_the_last_line_counts_cases(tmp_path, name, text, status, shown, last_line):
    path = tmp_path / name
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    done = run(sys.executable, "-B", SOURCE / "tests/run.py", path)
    assert (done.returncode, done.stdout.splitlines()[-1]) == (status, last_line)
    assert shown in done.stdout


def test_a_hung_file_fails(tmp_path):
    path = tmp_path / "hung"
    path.write_text("#!/bin/sh\nexec sleep 1000\n")
    path.chmod(0o755)
    done = run(sys.executable, "-B", SOURCE / "tests/run.py", path,
               env={**os.environ, "MW_PATIENCE": "0.01"})
    assert done.returncode == 1 and "gave up" in done.stdout
