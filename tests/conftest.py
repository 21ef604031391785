"""Lets every test folder import harness, and ends the processes that a test started."""
import subprocess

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
