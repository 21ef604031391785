"""Every `sh` block of doc/large.md runs as it is written."""
import os
import re
import secrets

from cgroups import new_cgroup
from harness import BUILD, SOURCE, need, run
from inspecting import open_shop  # noqa: F401


def commands(wanted):
    text = (SOURCE / "doc/large.md").read_text(encoding="utf-8")
    lines = [line for block in re.findall(r"```sh\n(.*?)```", text, re.S) for line in block.splitlines()]
    return [line for line in lines if wanted(line)]


def run_all(lines, folder, **variables):
    env = {**os.environ, "PATH": f"{BUILD}:{os.environ['PATH']}", **variables}
    outputs = [run("sh", "-c", re.sub(r"--duration \S+", "--duration 100ms", line), cwd=folder, env=env)
               for line in lines]
    assert outputs and all(done.returncode == 0 for done in outputs), outputs
    return [done.stdout for done in outputs]


def test_the_commands_name_the_holder(open_shop, tmp_path):
    path = tmp_path / f"s{secrets.token_hex(6)}"
    shop = open_shop("gl", path)
    lines = commands(lambda line: "$GROUP" not in line and "core" not in line)
    for line, text in zip(lines, run_all(lines, tmp_path, PID=str(shop.pid), NAME=path.name)):
        assert "customers" in text or " -o " in line or " -p " in line, (line, text)


def test_the_commands_for_a_core(open_shop, tmp_path):
    need("gcore")
    outputs = run_all(commands(lambda line: "core" in line), tmp_path, PID=str(open_shop("g").pid))
    assert "customers" in outputs[-1]


def test_the_commands_for_a_cgroup(open_shop, tmp_path):
    with new_cgroup() as group:
        open_shop("g", enter=group.enter)
        outputs = run_all(commands(lambda line: "$GROUP" in line), tmp_path, GROUP=str(group.folder))
    assert "customers" in outputs[-1]
