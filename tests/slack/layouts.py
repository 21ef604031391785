"""Starts a workload that says what it holds, and reads its heap."""
import json
import os
from pathlib import Path

import pytest
from harness import PIPES, facts, hear, memwatch, program, run


def start(spawn, argv, **environment):
    """The process, its facts, and the usable size of each of its blocks by address."""
    process = spawn(argv, env={**os.environ, **environment}, **PIPES)
    lines = []
    while (line := process.stdout.readline()) != "ready 1\n":
        assert line, process.stderr.read()
        lines.append(line)
    said = facts("".join(lines))
    return process, said, {int(key, 0): size for key, size in said.items() if key[:2] == "0x"}


def layout_of(pid):
    done = run(program("slack/list_blocks"), pid)
    assert done.returncode == 0, done.stderr
    layout = json.loads(done.stdout)
    blocks = layout["blocks"]
    assert all(addr + size <= after for (addr, size), (after, _) in zip(blocks, blocks[1:]))
    assert (layout["in_use"], layout["count"]) == (sum(size for _, size in blocks), len(blocks))
    return {**layout, "blocks": dict(blocks), "warnings": done.stderr}


def keep(spawn, *arguments, build="keeper", prefix=(), **environment):
    """Runs a scene of keeper.c to its end; returns the process and its anonymous bytes."""
    process = spawn([*prefix, built(build), *arguments], env={**os.environ, **environment}, **PIPES)
    return process, hear(process, "anonymous")


def built(name):
    path = program("slack/" + name)
    if not path.exists():
        pytest.skip(f"{name} was not built: its compiler or allocator is not installed")
    return path


def library(name):
    found = list(Path("/usr/lib").glob(f"*/{name}"))
    if not found:
        pytest.skip(f"{name} is not installed")
    return str(found[0])


def inspect(pid):
    done = memwatch("inspect", "-f", "json", pid)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def findings(report, kind="allocator-slack"):
    return [finding for finding in report["findings"] if finding["kind"] == kind]
