"""nginx, whose workers grow with slow clients while its master stays as it is."""
import contextlib
import shutil

import pytest

from harness import MIB, SOURCE, need, wait_until
from serving import (USERS, Watch, as_charged, connect, free_port, growth, kinds_found, serve,
                     unique_name)

WORKERS = 3
CLIENTS = 90
CONFIG = """daemon off; pid nginx.pid; worker_processes {workers}; events {{}}
http {{
    access_log off; client_header_buffer_size 1m; client_header_timeout 1h;
    client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .;
    scgi_temp_path .;
    server {{ listen 127.0.0.1:{port} reuseport; return 200; }}
}}"""


@pytest.fixture
def nginx(public, user):
    """Under a name of its own, so that attaching by name finds no other."""
    unpacked = SOURCE / "build/unpacked/nginx/usr/sbin/nginx"
    name, port = unique_name("nginx"), free_port()
    shutil.copy(unpacked if unpacked.exists() else need("nginx"), public / name)
    (public / "nginx.conf").write_text(CONFIG.format(workers=WORKERS, port=port))
    with serve([public / name, "-e", "stderr", "-p", public, "-c", "nginx.conf"], public,
               user) as server:
        server.await_processes(1 + WORKERS)
        server.name, server.port = name, port
        yield server


@contextlib.contextmanager
def slow_clients(server):
    """Each sends most of a MiB of a header, and then waits."""
    before = server.charged()
    with contextlib.ExitStack() as clients:
        for _ in range(CLIENTS):
            clients.enter_context(connect(server.port)).sendall(
                b"GET / HTTP/1.1\r\nCookie: " + b"x" * 1_000_000)
        wait_until(lambda: server.charged() > before + CLIENTS * 995_000, "nginx to read it all")
        yield server.charged() - before


@USERS
def test_by_name_the_workers_growth_is_the_kernels(nginx, spawn, public, user):
    watch = Watch(spawn, public, user, "-p", nginx.name)
    with slow_clients(nginx) as grown:
        report, words = watch.end()
        assert report["totals"]["footprint"]["end"] == as_charged(nginx.charged())
    assert growth(report) == as_charged(grown) and grown > 80 * MIB
    assert sorted(process["pid"] for process in report["processes"]) == sorted(nginx.group.pids())
    assert "nginx: worker process" in words and "Nothing grew" not in words


@USERS
def test_the_master_alone_points_to_its_workers(nginx, spawn, public, user):
    watch = Watch(spawn, public, user, "-p", nginx.pid)
    with slow_clients(nginx) as grown:
        report, words = watch.end()
    assert [process["pid"] for process in report["processes"]] == [nginx.pid]
    assert growth(report) < MIB and "Nothing grew" not in words
    finding, = report["findings"]
    assert (finding["kind"], finding["count"]) == ("unwatched-children", WORKERS)
    assert finding["bytes"] == pytest.approx(grown, rel=0.1) and "--tree" in finding["remedy"]


@USERS
def test_ordinary_requests_give_no_finding(nginx, spawn, public, user):
    watch = Watch(spawn, public, user, "--cgroup", nginx.group.folder)
    for _ in range(300):
        with connect(nginx.port) as client:
            client.sendall(b"GET / HTTP/1.0\r\n\r\n")
            assert client.recv(12) == b"HTTP/1.1 200"
    report, _ = watch.end()
    assert len(report["processes"]) == 1 + WORKERS and kinds_found(report) == []
