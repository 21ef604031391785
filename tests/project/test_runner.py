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


ABSENT = """import pytest
@pytest.mark.parametrize("tool", ["a", "b"])
def test_absent(tool): pytest.skip(f"{tool} is missing")
"""
WHOLE_FILE = 'import pytest\npytest.skip("not here", allow_module_level=True)'
TAP_SKIP = "echo 'ok 1 - a'; echo 'not ok 2 # SKIP b'"


def run_one(folder, name, text, allowed=None, **variables):
    path = folder / name
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    if allowed is not None:
        (folder / "skips").write_text(f"# A comment.\n\n{allowed}\n")
        variables["MW_ALLOWED_SKIPS"] = str(folder / "skips")
    return run(sys.executable, "-B", SOURCE / "tests/run.py", path, env={**os.environ, **variables})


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
    done = run_one(tmp_path, name, text)
    assert (done.returncode, done.stdout.splitlines()[-1]) == (status, last_line)
    assert shown in done.stdout


@pytest.mark.parametrize("name, text, allowed, last_line", [
    ("test_x.py", ABSENT, "", "0 passed, 2 failed"),
    ("test_x.py", ABSENT, ".*/test_x.py::test_absent.*  .* is missing", "0 passed, 0 failed, 2 skipped"),
    ("test_x.py", ABSENT, ".*::test_absent.*  a is missing", "0 passed, 1 failed, 1 skipped"),
    ("test_x.py", ABSENT, ".*::test_other  .* is missing\n.*/test_y.py::.*  .*", "0 passed, 2 failed"),
    ("test_x.py", WHOLE_FILE, "", "0 passed, 1 failed"),
    ("tap", TAP_SKIP, ".*/tap::a  why", "1 passed, 1 failed"),
    ("tap", TAP_SKIP, ".*  a tool is missing", "1 passed, 1 failed"),
    ("tap", TAP_SKIP, ".*/tap::b  why", "1 passed, 0 failed, 1 skipped"),
    ("plain", "echo why not; exit 77", ".*  why", "0 passed, 1 failed"),
    ("plain", "echo why not; exit 77", ".*  why not", "0 passed, 0 failed, 1 skipped"),
])
def test_with_a_list_a_skip_that_is_not_on_it_fails(tmp_path, name, text, allowed, last_line):
    done = run_one(tmp_path, name, text, allowed)
    fails = ", 0 failed" not in last_line
    assert (done.returncode, done.stdout.splitlines()[-1]) == (fails, last_line)
    assert ("not on the list" in done.stdout) == fails


def test_a_list_that_is_missing_or_lacks_a_reason_is_refused(tmp_path):
    done = run_one(tmp_path, "plain", "true", MW_ALLOWED_SKIPS=str(tmp_path / "absent"))
    assert (done.returncode, done.stdout) == (1, "") and "No such file" in done.stderr
    done = run_one(tmp_path, "plain", "true", ".*::test_a")
    assert (done.returncode, done.stdout) == (1, "") and "give the reason" in done.stderr


def test_a_hung_file_fails(tmp_path):
    done = run_one(tmp_path, "hung", "exec sleep 1000", MW_PATIENCE="0.01")
    assert done.returncode == 1 and "gave up" in done.stdout
