"""--log: a row per event."""
import os
import re

from harness import MIB, held, memwatch, program, trace

WORKER = program("record/worker")


def rows_of(path):
    header, *lines = path.read_text(encoding="utf-8").split("\n")[:-1]
    return [dict(zip(header.split("\t"), line.split("\t"), strict=True)) for line in lines]


def test_rows_say_what_the_program_did(tmp_path):
    live, _ = trace("--heap", "--log", tmp_path / "log", "--", WORKER, 1)
    rows = rows_of(tmp_path / "log")
    taken = [row for row in rows if row["event"] == "alloc" and "take_heap" in row["stack"]]
    assert [row["bytes"] for row in taken] == ["4096"] * 256
    assert len({row["address"] for row in taken}) == 256
    assert int(taken[-1]["heap"]) - int(taken[0]["heap"]) == 255 * 4096
    resized = [row for row in rows if (row["event"], row["call"]) == ("alloc", "realloc")]
    assert [int(row["old_bytes"]) for row in resized] == [1 + i % 100 for i in range(20000)]
    [mapping] = (row for row in rows if row["event"] == "map" and "take_mapping" in row["stack"])
    assert (mapping["bytes"], mapping["flags"]) == (str(MIB), "read,write")
    assert max(int(row["mapped"] or 0) for row in rows) == live["totals"]["mapped"]["peak"]
    assert (rows[-1]["event"], rows[-1]["values"]) == ("exit", "status=0")


def test_a_recording_with_addresses_gives_the_same_log(tmp_path):
    trace("--heap", "--log", tmp_path / "live", "--record", tmp_path / "rec", "--record-addresses",
          "--", WORKER, 1)
    assert memwatch("report", "--log", tmp_path / "replayed", tmp_path / "rec").returncode == 0
    assert (tmp_path / "replayed").read_bytes() == (tmp_path / "live").read_bytes()


def test_a_probe_has_a_row_per_call(tmp_path):
    trace("--probe", "take_*@bytes=arg1", "--log", tmp_path / "log", "--", WORKER, 2)
    calls = [row for row in rows_of(tmp_path / "log") if row["event"] == "call"]
    assert [(row["name"], row["values"]) for row in calls] == [
        ("take_heap", f"bytes={2 * MIB}"), ("take_mapping", f"bytes={2 * MIB}")]


def test_odd_text_stays_in_its_cell_and_can_be_restored(tmp_path):
    odd = b"a\tb\nc\x1b[0m \\x41\xff"
    trace("--log", tmp_path / "log", "--", "true", odd)
    word = rows_of(tmp_path / "log")[0]["name"].split(" ")[1]
    assert word.isprintable()
    assert re.sub(rb"\\x(..)", lambda m: bytes([int(m[1], 16)]), word.encode()) == odd


def test_a_reader_that_stops_does_not_hold_up_the_run(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    reader = os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK)
    try:
        live, done = trace("--heap", "--log", tmp_path / "pipe", "--",
                           "sh", "-c", f"{WORKER} 1; {WORKER} 1", status=125)
    finally:
        os.close(reader)
    assert "stayed blocked" in done.stderr
    assert held(live, "heap", "take_heap", at="total") == 2 * MIB
