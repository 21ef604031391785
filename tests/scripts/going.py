"""What holds for a program with cgo, whichever Go has built it."""
import os

import pytest

from harness import MIB, SOURCE, functions, held, memwatch, run, sites, trace

LINKINGS = pytest.mark.parametrize("flags", [[], ["-buildmode=pie", "-ldflags=-s -w"]], ids=["plain", "stripped-pie"])
STRING_BYTES = 4 * 50 * 20 * 1000


def check_stacks_through_cgo(go, flags, folder):
    built = folder / "strings"
    done = run(go, "build", *flags, "-o", built, SOURCE / "tests/scripts/strings.go",
               env={**os.environ, "GOTOOLCHAIN": "local", "CGO_ENABLED": "1", "CC": "gcc"})
    assert done.returncode == 0, done.stderr
    report, _ = trace("--heap", "--record", folder / "run.mw", "--", built)
    assert held(report, "heap", "main.leakPath", "end") == STRING_BYTES
    assert held(report, "heap", "main.tidyPath", "total") == STRING_BYTES
    assert held(report, "heap", "main.tidyPath", "end") == 0
    depths = {functions(site).count("main.descend") for site in sites(report, "heap", "main.leakPath")}
    assert depths == set(range(1, 21))
    assert held(report, "writable", "main.hoard") >= 60 * MIB
    assert "main.leakPath strings.go:17" in memwatch("report", folder / "run.mw", "--metric", "heap").stdout
