"""PostgreSQL under reads, in which every backend comes to map the same shared buffers."""
import contextlib
import shutil
import signal
import tempfile
from pathlib import Path

import pytest

from harness import MIB, ORDINARY, PATIENCE, PIPES, run, sites, tell, wait_until
from serving import USERS, Watch, as_charged, free_port, growth, kinds_found, serve

CLIENTS = 4
SHARED_BUFFERS = 256 * MIB
TABLE = "create table rows as select n, repeat('x', 900) from generate_series(1, 60000) n"
READ = "select count(*) from rows;\n"


@pytest.fixture(scope="module")
def tools():
    servers = sorted(Path("/usr/lib/postgresql").glob("*/bin/postgres"))
    if not servers:
        pytest.skip("PostgreSQL is not installed")
    return servers[-1].parent


@pytest.fixture(scope="module")
def data(tools):
    """A table that is under a quarter of the buffers, so that a scan keeps it there."""
    with tempfile.TemporaryDirectory() as folder:
        if ORDINARY:
            shutil.chown(folder, ORDINARY["user"])
        options = {"cwd": folder, "check": True, **ORDINARY}
        run(tools / "initdb", "--no-sync", "-A", "trust", "-U", "reader", folder, **options)
        run(tools / "postgres", "--single", "-F", "-D", folder, "postgres",
            input=f"{TABLE}\nvacuum freeze\n", **options)
        yield folder


@USERS
def test_shared_buffers_count_once(tools, data, spawn, public, user):
    port = free_port()
    address = ["-h", "127.0.0.1", "-p", port]
    with serve([tools / "postgres", "-D", data, *address, "-k", "", "-F", "-c", "autovacuum=off",
                "-c", "huge_pages=off", "-c", "max_parallel_workers_per_gather=0",
                "-c", f"shared_buffers={SHARED_BUFFERS // MIB}MB"], public, ORDINARY) as server, \
            contextlib.ExitStack() as stack:
        stack.callback(server.process.wait, PATIENCE)
        stack.callback(server.process.send_signal, signal.SIGINT)
        wait_until(lambda: run(tools / "pg_isready", *address, "-U", "reader").returncode == 0,
                   "PostgreSQL")
        before = server.charged()
        watch = Watch(spawn, public, user, "-p", server.pid, "--tree")
        for _ in range(CLIENTS):
            client = spawn([tools / "psql", "-XAtq", *address, "postgres", "reader"], **PIPES)
            tell(client, READ)
            assert client.stdout.readline() == "60000\n"
        report, words = watch.end()
        after, shared = server.charged(), server.group.stat()["shmem"]
    assert report["totals"]["footprint"]["end"] == as_charged(after)
    assert growth(report) == as_charged(after - before) and after - before > 50 * MIB
    assert report["totals"]["memfiles"]["end"] == as_charged(shared)
    assert report["totals"]["rss"]["end"] > CLIENTS * 50 * MIB
    assert not any("zero" in site["detail"] for site in sites(report, "memfiles"))
    assert set(kinds_found(report)) <= {"memory-files"} and "postgres: reader" in words
