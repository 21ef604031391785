"""The commands of the guide for Python run as written, and each names the holder."""
import os

import pytest
from harness import BUILD, PIPES, need, run
from test_guides import commands

JOB = """\
def hoard():
    return b"x" * (50 << 20)
kept = hoard()
"""
SERVER = """\
import time
class Order:
    def __init__(self, number):
        self.items = [str(number)]
orders = {}
def hoard(count):
    for _ in range(count):
        orders[len(orders)] = Order(len(orders))
hoard(50_000)
print("ready", flush=True)
while len(orders) < 1_000_000:
    hoard(200)
    time.sleep(0.01)
"""


@pytest.mark.parametrize("line", commands("python"))
def test_the_command_names_the_holder(line, spawn, tmp_path):
    (tmp_path / "job.py").write_text(JOB)
    environment = {**os.environ, "PATH": f"{BUILD}:/usr/bin:{os.environ['PATH']}"}
    if "$PID" in line:
        (tmp_path / "server.py").write_text(SERVER)
        server = spawn([need("python3"), tmp_path / "server.py"], **PIPES)
        assert server.stdout.readline() == "ready\n"
        environment["PID"] = str(server.pid)
    done = run("sh", "-c", line, cwd=tmp_path, env=environment)
    assert done.returncode == 0, done.stderr
    output = done.stdout + done.stderr + "".join(page.read_text() for page in tmp_path.glob("*.html"))
    if "inspect" in line:
        assert "__main__.orders" in output
    else:
        assert ("hoard server.py:8" if "$PID" in line else "hoard job.py:2") in output
