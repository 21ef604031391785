"""Headless Chromium makes the same page traced as alone, also in its own sandbox."""
import os
import re
import shutil
from pathlib import Path

import pytest
from export.browser import FLAGS
from harness import ORDINARY, need
from soaking import TRACED, Job


@pytest.mark.parametrize("user", [{}, ORDINARY], ids=["self", "ordinary"])
def test_same_page(user, public):
    page = shutil.copy(Path(__file__).parent / "programs/page.html", public)
    as_root = ["--no-sandbox"] if os.geteuid() == 0 and not user else []
    command = [need("chromium"), *FLAGS, *as_root, "--user-data-dir=profile", "--dump-dom",
               Path(page).as_uri()]
    with Job(public, "alone", command, user) as job:
        if job.wait() and "sandbox" in job.text("stderr"):
            pytest.skip("Chromium has no usable sandbox here")
        alone = job.succeed()
    assert re.search(r"the sum is \d+", alone)
    for mode in TRACED:
        with Job(public, mode, command, user) as job:
            assert job.succeed(audited=True) == alone, mode
        job.report()
        assert job.compared
