"""CPython's own tests end the same way traced as alone, case by case."""
import contextlib
from xml.etree import ElementTree

import pytest
from harness import ORDINARY, need, run
from soaking import MODES, TRACED, Job, chosen

SUITES = chosen(["mmap", "os", "threading"],
                ["signal", "subprocess", "multiprocessing_fork", "multiprocessing_forkserver",
                 "multiprocessing_spawn"])
FEWEST_CASES = 30


def outcomes(job):
    job.wait()
    results = job.folder / "results.xml"
    assert results.exists(), job.text("stdout")[-4000:] + job.text("stderr")[-4000:]
    return {case.get("name"): sorted({part.tag for part in case} - {"system-out", "system-err"})
            for case in ElementTree.parse(results).iter("testcase")}


@pytest.mark.parametrize("suite", SUITES)
def test_same_outcomes(suite, public):
    python = need("python3")
    if run(python, "-B", "-c", "import test.test_mmap").returncode:
        pytest.skip("CPython's test suite is not installed")
    command = [python, "-B", "-m", "test", "-v", "--junit-xml", "results.xml", f"test_{suite}"]
    with contextlib.ExitStack() as stack:
        jobs = {mode: stack.enter_context(Job(public, mode, command, ORDINARY)) for mode in MODES}
        found = {mode: outcomes(job) for mode, job in jobs.items()}
    alone = found["alone"]
    assert sum(not outcome for outcome in alone.values()) >= FEWEST_CASES
    for mode in TRACED:
        differences = {name: (alone.get(name), found[mode].get(name)) for name in alone | found[mode]
                       if alone.get(name) != found[mode].get(name)}
        assert not differences, f"{mode}: {differences}\n{jobs[mode].text('stdout')[-6000:]}"
        assert jobs[mode].wait() == jobs["alone"].wait()
        jobs[mode].report()
