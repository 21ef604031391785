"""The names of roots: by symbol, by DWARF, and without either."""
import json

from harness import AARCH64, PIPES, SOURCE, memwatch, need, run, trace
from leaks.fates import reported, workload


def owners_of(spawn, path):
    service = spawn([path], **PIPES)
    assert service.stdout.readline() == "done\n"
    done = memwatch("inspect", "-f", "json", service.pid)
    assert done.returncode == 0, done.stderr
    owners = json.loads(done.stdout)["heap_contents"]["owners"]
    return [owner for owner in owners if owner["bytes"] >= 100000]


def test_members_and_locals(spawn):
    owners = owners_of(spawn, workload("service"))
    assert {owner["bytes"] // 100000: (owner["name"], owner["kind"], owner.get("variable"))
            for owner in owners} == {
        1: ("answer", "stack", "reply in answer"),
        # For aarch64, gcc gives a thread-local variable no location.
        2: ("session", "thread-local", None if AARCH64 else "session.buffer"),
        3: ("work", "stack", "queue.items in work"),
        4: ("server", "global", "server.tables[].buckets"),
    }


def test_rust_names_stop_before_its_library(spawn, tmp_path):
    run(need("rustc"), "-g", "-o", tmp_path / "journal", SOURCE / "tests/leaks/journal.rs", check=True)
    assert {(owner["name"], owner.get("variable")) for owner in owners_of(spawn, tmp_path / "journal")} == {
        ("journal::SCRATCH", None), ("journal::JOURNAL", "JOURNAL.lines")}


def test_a_stripped_program(spawn, tmp_path):
    run(need("strip"), "-o", tmp_path / "bare", workload("service"), check=True)
    names = {owner["name"] for owner in owners_of(spawn, tmp_path / "bare")}
    assert names == {"data of bare", "thread-local data of bare", "a frame of bare"}


def test_the_buffer_of_stdout():
    report, _ = trace("--leaks", "--", need("sqlite3"), ":memory:", "select 1")
    assert reported(report, "_IO_file_doallocate").owner == "stdout's buffer"
