"""The first screen of real programs under load."""
import signal

import pytest

from harness import MIB, ORDINARY, PATIENCE, PIPES, need, program, run, tell, wait_until
from inspecting import checked, kinds, output

from serving import as_charged, free_port, serve
from test_nginx import CLIENTS, WORKERS, nginx, slow_clients  # noqa: F401
from test_postgresql import READ, data, tools  # noqa: F401
from test_redis import KEYS, redis  # noqa: F401


@pytest.fixture
def user():
    return {}


def look(target, folder):
    screen = output("inspect", "--record", folder / "r.mw", target)
    print(screen)
    assert max(map(len, screen.splitlines())) <= 80
    report = checked(output("report", "-f", "json", folder / "r.mw"))
    assert "leak" not in kinds(report)
    return report, screen


def test_nginx_holds_its_clients_buffers(nginx, tmp_path):
    with slow_clients(nginx):
        report, screen = look(nginx.name, tmp_path)
        assert report["totals"]["footprint"]["end"] == as_charged(nginx.charged())
    contents = report["heap_contents"]
    assert len(contents["by_process"]) == 1 + WORKERS and kinds(report) == []
    assert contents["types"][0]["count"] == CLIENTS and contents["types"][0]["bytes"] >= CLIENTS * MIB
    largest = contents["owners"][0]
    assert largest["name"].startswith("ngx_") and largest["name"] in screen
    assert largest["bytes"] > CLIENTS * MIB / 2 and "nginx: worker process" in screen


def test_postgresql_has_its_memory_in_shared_buffers(tools, data, spawn, public, tmp_path):
    address = ["-h", "127.0.0.1", "-p", free_port()]
    with serve([tools / "postgres", "-D", data, *address, "-k", "", "-F", "-c", "autovacuum=off",
                "-c", "huge_pages=off", "-c", "max_parallel_workers_per_gather=0",
                "-c", "shared_buffers=256MB"], public, ORDINARY) as server:
        try:
            wait_until(lambda: run(tools / "pg_isready", *address, "-U", "reader").returncode == 0,
                       "PostgreSQL")
            client = spawn([tools / "psql", "-XAtq", *address, "postgres", "reader"], **PIPES)
            tell(client, READ)
            assert client.stdout.readline() == "60000\n"
            report, screen = look(server.pid, tmp_path)
            assert report["totals"]["footprint"]["end"] == as_charged(server.charged())
        finally:
            server.process.send_signal(signal.SIGINT)
            server.process.wait(PATIENCE)
    assert kinds(report) == ["memory-files"] and "attach" not in screen
    assert report["heap_contents"]["in_use"] < report["totals"]["memfiles"]["end"] / 2


def test_redis_has_jemalloc(redis, tmp_path):
    report, screen = look(redis.pid, tmp_path)
    contents = report["heap_contents"]
    assert contents["allocator"] == "jemalloc" and kinds(report) == []
    assert report["totals"]["footprint"]["end"] == as_charged(redis.charged())
    assert contents["owners"][0]["bytes"] > KEYS * 3000 and "server" in contents["owners"][0]["name"]
    assert "blocks of jemalloc" in screen


def test_gdb_with_a_program_loaded(spawn, tmp_path):
    gdb = spawn([need("gdb"), "-nx", "-q", "-iex", "set debuginfod enabled off", "-readnow",
                 program("inspect/shop")], **PIPES)
    tell(gdb, "echo ready\\n\n")
    assert any("ready" in line for line in gdb.stdout)
    report, screen = look(gdb.pid, tmp_path)
    contents = report["heap_contents"]
    assert contents["in_use"] > report["totals"]["footprint"]["end"] / 4
    assert contents["lost"] < contents["in_use"] / 100 and "Who holds it" in screen
    assert any(not kind["name"][0].isdigit() for kind in contents["types"])
