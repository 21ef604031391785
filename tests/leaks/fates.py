"""Compares what a workload says of its blocks (see sites.h) with a report."""
from collections import defaultdict
from dataclasses import dataclass

import pytest
from harness import AARCH64, functions, program, sites


@dataclass
class Fate:
    lost: int = 0
    lost_count: int = 0
    lost_directly: int = 0
    held: int = 0
    owner: str = ""


def workload(name):
    path = program(f"leaks/{name}")
    if not path.exists():
        pytest.skip(f"{name} was not built")
    return path


def said(output):
    """By the function that allocated them."""
    fates = defaultdict(Fate)
    for line in output.splitlines():
        word, site, size, owner = line.split(" ", 3)
        fate = fates[site]
        if word == "held":
            fate.held += int(size)
            fate.owner = owner
        else:
            fate.lost += int(size)
            fate.lost_count += 1
            fate.lost_directly += int(size) if word == "lost" else 0
    assert fates
    return dict(fates)


def reported(report, function):
    fate = Fate()
    for site in sites(report, "heap", function):
        fate.lost += site["lost"]
        fate.lost_count += site["lost_count"]
        fate.lost_directly += site["lost_directly"]
        fate.held += site["end"] - site["lost"]
        fate.owner = " and ".join(sorted((site["owner"] or fate.owner).split(" and ")))
    return fate


def assert_agrees(report, output, any_owner=False, besides=None):
    """Each site is as the workload said, and nothing else is lost. An owner of * may be any."""
    expected = said(output)
    found = {site: reported(report, site) for site in expected}
    for site, fate in expected.items():
        if fate.held and found[site].owner and (any_owner or fate.owner == "*"):
            fate.owner = found[site].owner
        # On aarch64 the pointer is still in a register while its thread waits.
        if AARCH64 and found[site].owner == f"pause and {fate.owner}":
            fate.owner = found[site].owner
    wrong = {site: (found[site], fate) for site, fate in expected.items() if found[site] != fate}
    assert not wrong, f"found, and then said: {wrong}"
    lost = sum(fate.lost for fate in expected.values())
    lost += reported(report, besides).lost if besides else 0
    assert report["totals"]["heap"]["lost"] == lost, [
        functions(site) for site in sites(report, "heap") if site["lost"]]
