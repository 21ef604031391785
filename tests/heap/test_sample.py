"""Sampling is unbiased, and says that it is an estimate."""
import math

import pytest
from harness import held, program, trace

SIZES = {"small_blocks": 40, "medium_blocks": 3000, "grown_blocks": 500, "resized_blocks": 900}
FIRST_BYTES = 700  # Of a block that is resized at once.
ROUNDS = 100_000
SIGMAS = 6


def tolerance(size, blocks, rate):
    """Each block is sampled independently, with this chance."""
    chance = -math.expm1(-size / rate)
    return SIGMAS * size * math.sqrt(blocks * (1 - chance) / chance) + blocks * chance / 2


@pytest.mark.parametrize("rate, preload", [(256, ""), (sum(SIZES.values()) + FIRST_BYTES, ""), (16384, ""),
                                           (16384, "moving-realloc.so")])
@pytest.mark.parametrize("scene", ["mixture", "second-mixture"])
def test_estimates_are_within_chance(scene, rate, preload):
    command = [program("heap/scenes"), scene, ROUNDS]
    if preload:
        command = ["env", f"LD_PRELOAD={program('heap/' + preload)}", *command]
    report, _ = trace(f"--sample={rate}", "--", *command)
    assert report["totals"]["heap"]["estimate"]
    for function, size in SIZES.items():
        for moment, blocks in (("total", ROUNDS), ("end", ROUNDS // 2)):
            assert held(report, "heap", function, moment) == pytest.approx(
                size * blocks, abs=tolerance(size, blocks, rate)), (function, moment)
    assert not report["warnings"]
    kept = sum(held(report, "heap", function, "end") for function in SIZES)
    assert held(report, "heap", "mixture", "end") == kept, "a block that was resized is still held"


def test_a_large_block_is_never_missed():
    report, _ = trace("--sample", "--", program("heap/family"))
    assert held(report, "heap", "big") == 50 << 20
    assert held(report, "heap", "big", "end") == 0


def test_a_failed_realloc_keeps_its_block():
    report, _ = trace("--sample=1", "--", program("heap/scenes"), "failures")
    assert held(report, "heap", "failures", "end") == 300
