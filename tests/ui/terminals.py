"""Fixtures of the dashboard's tests."""
import tempfile
from pathlib import Path

import pytest

from screen import Server, Terminal


@pytest.fixture
def folder():
    """Shorter than tmp_path, because sockets live in it."""
    with tempfile.TemporaryDirectory() as path:
        yield Path(path)


@pytest.fixture
def terminal(folder):
    opened = Terminal(folder)
    yield opened
    opened.end_processes()
    opened.close()


@pytest.fixture
def server(folder):
    """Not yet started. The program exits when its connection closes."""
    made = Server(folder)
    yield made
    made.close()


@pytest.fixture
def running(server, spawn):
    server.process = spawn(server.argv)
    server.accept()
    return server


@pytest.fixture
def heap(terminal, server):
    """A dashboard on a launched server, in which fill_cache holds 6 MiB and keep_sessions 2."""
    terminal.start("--top", "--heap", "--", *server.argv)
    server.accept()
    server.do("cache 6", "sessions 2", "reply 500")
    terminal.expect(r"6\.0 MiB.*fill_cache(.*\n)+.*2\.0 MiB.*keep_sessions(.*\n)+.*format_reply")
    return server
