"""Every `sh` block of the guides runs as it is written, in order, on stand-ins for the user's programs."""
import os
import re
import shutil
import signal

import pytest
from harness import BUILD, PATIENCE, PIPES, SOURCE, hear, program, proc_status, run, tell, wait_until

GUIDES = {"oom": "hoard", "ci": "hoard", "server": "new_growth", "containers": "hoard"}


def commands(guide):
    text = (SOURCE / "doc" / f"{guide}.md").read_text(encoding="utf-8")
    return [line for block in re.findall(r"```sh\n(.*?)```", text, re.S) for line in block.splitlines()]


def run_attached(line, server, spawn, options):
    """Makes the server grow until memwatch ends, and ends a memwatch that was given no time."""
    watcher = spawn(["sh", "-c", "exec " + line], **PIPES, **options)

    def grow():
        tell(server, "m")
        hear(server, "VmSize")

    if "--light" not in line:
        wait_until(lambda: proc_status(server.pid)["TracerPid"] != "0" or watcher.poll() is not None,
                   "the attach")
        grow()
    if "--duration" not in line:
        watcher.send_signal(signal.SIGINT)
    output = "".join(watcher.communicate(timeout=PATIENCE))
    return watcher.returncode, output


@pytest.mark.parametrize("guide", GUIDES)
def test_the_commands_work_and_name_the_holder(guide, spawn, tmp_path):
    # Under another name, so that only a stack can have the holder's in it.
    stand_in = shutil.copy(program("project/hoard"), tmp_path / "stand-in")
    for name in ("job", "run-tests"):
        (tmp_path / name).write_text(f"#!/bin/sh\nexec {stand_in} 50\n")
        (tmp_path / name).chmod(0o755)
    (tmp_path / "lsan.supp").write_text("leak:hoard\n")
    server = spawn([program("attach/target"), "grower"], **PIPES)
    options = {"cwd": tmp_path, "env": {**os.environ, "PATH": f"{BUILD}:{os.environ['PATH']}",
                                        "PID": str(hear(server, "pid"))}}
    outputs = []
    for line in commands(guide):
        if "unshare" in line and run("unshare", "--user", "--map-root-user", "true").returncode:
            pytest.skip("user namespaces are not allowed here")
        if "$PID" in line:
            status, output = run_attached(line, server, spawn, options)
        else:
            done = run("sh", "-c", line, **options)
            status, output = done.returncode, done.stdout + done.stderr
        assert status == 0, (line, output)
        outputs.append(output)
    assert re.search(rf"\d [KM]iB .* {GUIDES[guide]}\b", "".join(outputs)), outputs
