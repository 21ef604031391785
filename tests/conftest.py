"""Lets every test folder import harness, and ends the processes that a test started."""
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest


@pytest.fixture
def spawn():
    """Popen whose processes are killed, by their ids, when the test ends."""
    started = []

    def start(argv, **options):
        started.append(subprocess.Popen([str(arg) for arg in argv], **options))
        return started[-1]

    yield start
    for process in reversed(started):
        process.kill()
        process.wait()
        for stream in (process.stdin, process.stdout, process.stderr):
            if stream:
                try:
                    stream.close()
                except BrokenPipeError:
                    pass


@pytest.fixture
def public():
    """A folder that every user may write to, with a copy of memwatch in it."""
    from harness import MEMWATCH

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        folder.chmod(0o777)
        shutil.copy(MEMWATCH, folder)
        yield folder
