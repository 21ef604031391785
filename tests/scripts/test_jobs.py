"""Real libraries: the first screen names the user's line."""
import re

import pytest

from harness import memwatch, need, run

JOIN = """\
import numpy, pandas
def orders():
    return pandas.DataFrame({"shop": numpy.arange(200_000) % 1000, "sum": numpy.ones(200_000)})
def with_regions(table):
    regions = pandas.DataFrame({"shop": numpy.arange(20_000) % 1000, "area": numpy.ones(20_000)})
    return table.merge(regions, on="shop")
print(len(with_regions(orders())))
"""
POOL = """\
import multiprocessing, numpy
SHARED = numpy.ones(60 << 17)
def work(task):
    table = numpy.full((150 if task == 1 else 10) << 17, 1.0)
    all_are_full.wait()
    return table.sum()
all_are_full = multiprocessing.Barrier(3)
with multiprocessing.Pool(3) as pool:
    pool.map(work, range(3), 1)
"""
TESTS = """\
def read_all():
    return b"x" * (80 << 20)
def prepare():
    return read_all()
def test_small():
    assert b"x" * 100
def test_import_of_a_large_file():
    assert prepare()
"""


def first_row(tmp_path, name, text, *command, needs=()):
    for module in needs:
        if run(need("python3"), "-c", f"import {module}").returncode:
            pytest.skip(f"python3-{module} is not installed")
    (tmp_path / name).write_text(text)
    done = memwatch("--", need("python3"), "-B", *command, name, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    return re.search(r"^ +[\d.]+ [MG]iB +\d+%  (.*)", done.stderr, re.MULTILINE)[1]


def test_a_join_that_explodes(tmp_path):
    row = first_row(tmp_path, "join.py", JOIN, needs=["pandas"])
    assert row.startswith("with_regions join.py:6 (DataFrame.merge)")


def test_one_worker_of_a_pool(tmp_path):
    assert first_row(tmp_path, "pool.py", POOL, needs=["numpy"]).startswith("work pool.py:4 (numpy.full)")


def test_under_pytest_the_row_has_the_test(tmp_path):
    row = first_row(tmp_path, "test_files.py", TESTS, "-m", "pytest", "-p", "no:cacheprovider")
    assert row == "read_all test_files.py:2 < ... < test_import_of_a_large_file"


def test_small_objects_lead_to_their_option_and_then_are_counted():
    command = ["--", need("python3"), "-c", "kept = [str(number) for number in range(600_000)]"]
    assert "rerun with --objects" in memwatch(*command).stderr
    assert "rerun with --objects" in " ".join(memwatch("--heap", *command).stderr.split())
    counted = memwatch("--objects", *command).stderr
    assert "<string>:1" in counted and "bypasses malloc" not in counted and "with --objects" not in counted
