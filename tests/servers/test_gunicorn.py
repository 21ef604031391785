"""gunicorn with --preload, whose workers copy the master's data merely by reading it."""
import pytest

from harness import MIB, need, wait_until
from serving import USERS, Watch, as_charged, connect, free_port, growth, kinds_found, serve

WORKERS = 3
APP = """
import os
ROWS = [str(number) * 10 for number in range(400_000)]

def app(environ, respond):
    if environ["PATH_INFO"] == "/read":
        sum(map(len, ROWS))
    respond("200 OK", [])
    return [b" %d " % os.getpid()]
"""


def ask_every_worker(port, path):
    """A worker serves one client at a time, so as many that wait at once have one each."""
    clients = [wait_until(lambda: connect(port), "gunicorn") for _ in range(WORKERS)]
    answered = set()
    for client in reversed(clients):
        with client, client.makefile("rb") as answer:
            client.sendall(f"GET {path} HTTP/1.0\r\n\r\n".encode())
            answered.add(int(answer.read().split()[-1]))
    assert len(answered) == WORKERS


@USERS
def test_reading_preloaded_data_is_copy_on_write(spawn, public, user):
    port = free_port()
    (public / "preloaded.py").write_text(APP)
    with serve([need("gunicorn"), "--preload", "-w", WORKERS, "-t", 0, "-b", f"127.0.0.1:{port}",
                "preloaded:app"], public, user) as server:
        ask_every_worker(port, "/")
        before = server.charged()
        watch = Watch(spawn, public, user, "-p", server.pid, "--tree")
        ask_every_worker(port, "/read")
        report, words = watch.end()
        after = server.charged()
    assert after - before > WORKERS * 30 * MIB
    assert report["totals"]["footprint"]["start"] == as_charged(before)
    assert report["totals"]["footprint"]["end"] == as_charged(after)
    assert kinds_found(report) == ["copy-on-write"]
    assert report["findings"][0]["bytes"] == pytest.approx(growth(report), rel=0.15)
    assert report["findings"][0]["text"] in words
