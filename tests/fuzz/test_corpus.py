"""Replays the corpus, and seeded mutations of it, through every fuzz target."""
import random

import pytest

import corpus
import harness

REPLAY = harness.program("fuzz/replay")
MUTATIONS = 150


def mutate(content, pick):
    content = bytearray(content)
    for _ in range(pick.randint(1, 4)):
        at, other = pick.randrange(len(content) + 1), pick.randrange(len(content) + 1)
        content[at:at + pick.choice([0, 1, 1, 8, 60])] = pick.choice(
            [b"", b"\0", b"\xff" * 8, b"9" * 18, bytes([pick.randrange(256)]), content[other:other + 60]])
    return content


def test_every_target_has_seeds():
    assert harness.run(REPLAY).stdout.split() == list(corpus.SEEDS)


@pytest.mark.parametrize("target", corpus.SEEDS)
def test_replay(tmp_path, target):
    pick = random.Random(target)
    seeds = corpus.write_seeds(target, tmp_path)
    mutants = [tmp_path / f"mutant-{index}" for index in range(MUTATIONS)]
    for path in mutants:
        path.write_bytes(mutate(pick.choice(seeds).read_bytes(), pick))
    done = harness.run(REPLAY, target, *seeds, *mutants, errors="replace")
    assert done.returncode == 0, f"{done.stdout.split()[-1:]}: {done.stderr}"
    assert len(done.stdout.split()) == len(seeds) + MUTATIONS
