"""PostgreSQL, from initdb to its shutdown, ends with the same data after a seeded pgbench."""
import os
import signal
import socket
from pathlib import Path

import pytest
from harness import MIB, ORDINARY, held, run, wait_until
from soaking import MODES, WHOLE, Job

CLIENTS = 4
TRANSACTIONS = 5000 if WHOLE else 300
SHARED_BUFFERS = 64 * MIB
SERVE = """"$0/initdb" --no-sync -A trust -U soak data && exec "$0/postgres" -D data "$@" """
# The second query is shared out among workers, which the server starts for it.
QUERIES = ["select count(*), sum(delta) from pgbench_history",
           "set parallel_setup_cost = 0; set parallel_tuple_cost = 0; set min_parallel_table_scan_size = 0",
           "select md5(string_agg(abalance::text, ',' order by aid)) from pgbench_accounts"]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def serve_and_load(public, mode, tools):
    port = free_port()
    client = {"PGHOST": "127.0.0.1", "PGPORT": str(port), "PGUSER": "soak", "PGDATABASE": "postgres"}
    command = ["sh", "-c", SERVE, tools, "-h", "127.0.0.1", "-p", port, "-k", "", "-F",
               "-c", f"shared_buffers={SHARED_BUFFERS // MIB}MB"]
    with Job(public, mode, command, ORDINARY) as server:
        wait_until(lambda: not server.is_running() or "ready to accept" in server.text("stderr"),
                   "the server")
        assert server.is_running(), server.text("stderr")
        run(tools / "pgbench", "-i", env=client, check=True)
        with Job(public, "alone", [tools / "pgbench", "-c", CLIENTS, "-t", TRANSACTIONS,
                                   "--random-seed=1"], environment=client) as load:
            if mode != "alone":
                wait_until(lambda: "vacuum...end" in load.text("stderr") or not load.is_running(), "pgbench")
                server.audit()
            load.succeed()
        data = run(tools / "psql", "-XAtq", *(f"-c{query}" for query in QUERIES), env=client, check=True)
        if mode != "alone":
            server.audit()
        os.kill(int(server.text("data/postmaster.pid").split()[0]), signal.SIGINT)
        server.succeed()
    assert "terminated by signal" not in server.text("stderr")
    if mode != "alone":
        report = server.report()
        assert mode == "heap" or held(report, "mapped", "PGSharedMemoryCreate") > SHARED_BUFFERS
        assert server.compared > CLIENTS
    return data.stdout


def test_same_data(public):
    servers = sorted(Path("/usr/lib/postgresql").glob("*/bin/postgres"))
    if not servers:
        pytest.skip("PostgreSQL is not installed")
    found = {mode: serve_and_load(public, mode, servers[-1].parent) for mode in MODES}
    assert found["alone"].startswith(f"{CLIENTS * TRANSACTIONS}|")
    assert found == dict.fromkeys(MODES, found["alone"])
