"""redis, which copies the pages that it writes to while a child saves them."""
import pytest

from harness import MIB, need, wait_until
from serving import USERS, Watch, as_charged, connect, free_port, kinds_found, serve

KEYS = 20_000


class Client:
    def __init__(self, port):
        self.socket = wait_until(lambda: connect(port), "redis")
        self.answers = self.socket.makefile("rb")

    def send(self, *commands):
        self.socket.sendall("".join(f"{command}\r\n" for command in commands).encode())
        for _ in commands:
            answer = self.answers.readline()
            assert answer[:1] in (b"+", b":"), answer

    def write_all(self, value):
        for first in range(0, KEYS, 500):
            self.send(*(f"SETRANGE key:{key} 3000 {value}" for key in range(first, first + 500)))


@pytest.fixture
def redis(public, user):
    """Its save takes a second a key, and so outlasts the test."""
    port = free_port()
    with serve([need("redis-server"), "--bind", "127.0.0.1", "--port", port, "--save", "",
                "--rdb-key-save-delay", 1_000_000], public, user) as server:
        server.client = Client(port)
        with server.client.socket, server.client.answers:
            server.client.write_all("old")
            yield server


@USERS
def test_writes_during_a_save_are_copy_on_write(redis, spawn, public, user):
    before = redis.charged()
    watch = Watch(spawn, public, user, "-p", redis.pid)
    redis.client.send("BGSAVE")
    redis.await_processes(2)
    redis.client.write_all("new")
    report, words = watch.end()
    after = redis.charged()
    assert after - before > 50 * MIB
    assert report["totals"]["footprint"]["end"] == as_charged(after)
    assert kinds_found(report) == ["copy-on-write"]
    assert report["findings"][0]["bytes"] == pytest.approx(after - before, rel=0.15)
    assert "gc.freeze" not in words


@USERS
def test_the_same_writes_without_a_save_give_no_finding(redis, spawn, public, user):
    watch = Watch(spawn, public, user, "-p", redis.pid)
    redis.client.write_all("new")
    report, _ = watch.end()
    assert report["totals"]["footprint"]["end"] == as_charged(redis.charged())
    assert kinds_found(report) == []
