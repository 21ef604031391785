"""--from and --to: the figures are those of the window, live and from a file alike."""
import csv
import datetime
import json
import os
import subprocess
import sys

import pytest

from harness import (MEMWATCH, MIB, PAGE, PATIENCE, PIPES, SOURCE, assert_sites_add_up, hear, held, load,
                     memwatch, program, sites, warning_kinds)

sys.path.insert(0, str(SOURCE / "tests/record"))
from recordings import chunk, segments  # noqa: E402

SHIFTS = program("window/shifts")
FIXTURES = SOURCE / "tests/record/fixtures"
# As in shifts.c.
TABLES, TABLE_BYTES, TICKETS, TICKET_BYTES, FIRST_MARK_PAGES, TURNS = 50, 3000, 400, 700, 71, 200


def report(*args, **options):
    done = memwatch("report", "-f", "json", *args, **options)
    assert done.returncode == 0, done.stderr
    figures = json.loads(done.stdout)
    assert_sites_add_up(figures)
    return figures


def refusal(*args, status=2):
    done = memwatch(*args)
    assert (done.returncode, done.stdout) == (status, ""), done.stderr
    return done.stderr


def comparable(figures):
    """Sites that are equal in size come in the order of a hash table."""
    listed = [{key: value for key, value in site.items() if key != "first"} for site in figures["sites"]]
    return {**figures, "sites": sorted(listed, key=json.dumps)}


@pytest.fixture(scope="module")
def acts(tmp_path_factory):
    """A recording, and the time just after each of its marks."""
    folder = tmp_path_factory.mktemp("acts")
    done = memwatch("--heap", "--record", folder / "acts.mw", "--log", folder / "log", "--", SHIFTS, "acts")
    assert done.returncode == 0, done.stderr
    with open(folder / "log") as log:
        mapped = {row["bytes"]: float(row["seconds"]) for row in csv.DictReader(log, delimiter="\t")
                  if row["call"] == "mmap"}
    return folder / "acts.mw", [f"{mapped[str((FIRST_MARK_PAGES + i) * PAGE)] + 1e-6:.6f}" for i in range(3)]


def test_edges_peak_and_total_are_the_windows_own(acts):
    recording, marks = acts
    window = report(recording, "--from", marks[0], "--to", marks[1])
    heap = window["totals"]["heap"]
    assert held(window, "heap", "load_table", "start") == TABLES * TABLE_BYTES
    assert heap["end"] - heap["start"] == TICKETS * TICKET_BYTES - TABLES // 5 * TABLE_BYTES
    assert heap["peak"] - heap["start"] == heap["total"] == TICKETS * TICKET_BYTES + 6 * MIB
    assert heap["count"] == TICKETS + 1
    assert not sites(window, "heap", "import_all")
    assert window["sites"][0] == sites(window, "heap", "keep_ticket")[0]
    assert window["window"] == {"from_seconds": float(marks[0]), "to_seconds": float(marks[1]), "run_went_on": True}
    assert float(marks[0]) <= heap["peak_seconds"] <= float(marks[1])
    assert window["totals"]["rss"]["peak"] < 12 * MIB and "exit" not in window


def test_heap_calls_come_before_the_syscall_that_followed_them(tmp_path):
    done = memwatch("--heap", "--log", tmp_path / "log", "--", SHIFTS, "turns")
    assert done.returncode == 0, done.stderr
    with open(tmp_path / "log") as log:
        rows = [row for row in csv.DictReader(log, delimiter="\t")
                if row["bytes"].lstrip("-") in (str(TICKET_BYTES), str(FIRST_MARK_PAGES * PAGE))
                and row["call"] in ("malloc", "free", "mmap")]
    assert [row["call"] for row in rows] == ["malloc", "free", "mmap"] * TURNS


def test_adjoining_windows_add_up_to_the_run(acts):
    recording, marks = acts
    whole = report(recording)
    parts = [report(recording, *edges) for edges in (
        ["--to", marks[0]], ["--from", marks[0], "--to", marks[1]], ["--from", marks[1]])]
    assert parts[-1]["exit"] == whole["exit"]
    for metric in ("mapped", "writable", "brk", "rss", "heap"):
        totals = whole["totals"][metric]
        figures = [part["totals"][metric] for part in parts]
        assert [part["start"] for part in figures[1:]] == [part["end"] for part in figures[:-1]], metric
        assert max(part["peak"] for part in figures) == totals["peak"], metric
        assert sum(part.get("total", 0) for part in figures) == totals.get("total", 0), metric
        assert figures[-1]["end"] == totals["end"], metric


@pytest.mark.parametrize("name", ["text", "stacks", "brief", "histogram", "timeline", "flamegraph", "html", "massif",
                                  "speedscope", "perfetto"])
def test_a_format_says_that_it_is_a_window(acts, name):
    recording, marks = acts
    done = memwatch("report", recording, "-f", name, "--from", marks[0], "--to", marks[1])
    assert done.returncode == 0 and "nly the window from" in done.stdout
    assert "import_all" not in done.stdout and "never freed" not in done.stdout.split("<script")[0]


def test_a_saved_window_reads_back(acts, tmp_path):
    recording, marks = acts
    saved = tmp_path / "window.json"
    saved.write_text(json.dumps(window := report(recording, "--from", marks[0], "--to", marks[1])))
    again = report(saved)
    assert (again["window"], again["totals"]["heap"]) == (window["window"], window["totals"]["heap"])
    assert "is a report with none" in refusal("report", saved, "--from", "1ms")


def test_a_budget_judges_the_window(acts):
    recording, marks = acts
    assert memwatch("report", recording, "--max", "heap=20M").returncode == 1
    assert memwatch("report", recording, "--max", "heap=20M", "--from", marks[0]).returncode == 0


@pytest.mark.parametrize("attach", [False, True])
def test_a_live_window_equals_that_of_its_recording(tmp_path, attach):
    edges = ["--from", "300ms", "--to", "0.7s"]
    options = [MEMWATCH, "--heap", *edges, "--record", tmp_path / "run.mw", "-o", tmp_path / "live.json"]
    with subprocess.Popen([SHIFTS, "steady"] if attach else [*options, "--", SHIFTS, "steady"], **PIPES) as process:
        hear(process, "ready")
        if attach:
            done = memwatch(*options[1:], "-p", process.pid)  # It ends by itself, at --to.
            assert done.returncode == 0, done.stderr
        else:
            hear(process, "second")
        process.communicate(timeout=PATIENCE)
        assert process.returncode == 0
    live = load(tmp_path / "live.json")
    assert live["seconds"] == pytest.approx(0.4)
    assert comparable(live) == comparable(report(tmp_path / "run.mw", *edges))


def test_a_command_that_ends_before_the_window_is_an_error_and_is_still_recorded(tmp_path):
    said = refusal("--from", "1h", "--record", tmp_path / "run.mw", "--", SHIFTS, "acts", status=125)
    assert "the run ended at" in said and "60 min" in said
    assert report(tmp_path / "run.mw")["exit"]["status"] == 0


@pytest.mark.parametrize("name", ["v1-x86_64", "v1-tree", "v1-attach", "v1-merge", "v2-segments"])
def test_recordings_of_both_versions_split_into_windows(name):
    path = FIXTURES / f"{name}.mw"
    whole = report(path)
    middle = f"{whole['seconds'] * 0.6:.9f}"
    early, late = report(path, "--to", middle)["totals"], report(path, "--from", middle)["totals"]
    assert early["mapped"]["end"] == late["mapped"]["start"]
    assert early["mapped"]["total"] + late["mapped"]["total"] == whole["totals"]["mapped"]["total"]


@pytest.fixture(scope="module")
def segmented():
    data = (FIXTURES / "v2-segments.mw").read_bytes()
    found = segments(data)
    assert len(found) >= 3
    return data, found


def test_a_late_window_does_not_unpack_what_is_before_it(segmented, tmp_path):
    data, found = segmented
    path, edge = tmp_path / "run.mw", f"{(found[2].time_ns + 1) / 1e9:.9f}"
    path.write_bytes(data)
    # A new recording needs every event, so this one does not seek.
    replayed = report(path, "--from", edge, "--record", os.devnull)
    assert comparable(report(path, "--from", edge)) == comparable(replayed)
    end, packed = found[1].chunks[-1]
    start = end - len(packed) - 12
    path.write_bytes(data[:start] + chunk(b"\xff" * len(packed), 1) + data[end:])
    assert "not a valid recording" in refusal("report", path)
    assert comparable(report(path, "--from", edge)) == comparable(replayed)


def test_a_recording_that_holds_one_instant_opens(segmented, tmp_path):
    """As --keep can leave it, for a moment or by a kill."""
    data, found = segmented
    path, first = tmp_path / "instant.mw", found[1].time_ns / 1e9
    path.write_bytes(data[found[1].offset:found[1].checkpoint_end])
    instant, window = report(path), report(FIXTURES / "v2-segments.mw", "--from", f"{first:.9f}")
    assert (instant["window"]["from_seconds"], instant["seconds"]) == (first, 0)
    assert instant["totals"]["mapped"]["end"] == window["totals"]["mapped"]["start"] > 0
    for name in ("stacks", "timeline", "html", "perfetto"):
        assert memwatch("report", "-f", name, path).returncode == 0
    assert "was to begin" in refusal("report", path, "--from", first + 1)


def test_a_recording_without_its_start_covers_only_what_it_has(segmented, tmp_path):
    data, found = segmented
    path, first = tmp_path / "tail.mw", found[1].time_ns / 1e9
    path.write_bytes(data[found[1].offset:])
    tail, window = report(path), report(FIXTURES / "v2-segments.mw", "--from", f"{first:.9f}")
    assert tail["window"]["from_seconds"] == first and "starts-mid-run" in warning_kinds(tail)
    assert (tail["totals"], tail["seconds"]) == (window["totals"], window["seconds"])
    assert report(path, "--from", "0")["totals"] == tail["totals"]
    assert "begins at" in refusal("report", path, "--to", f"{first / 2:.9f}")
    trace = json.loads(memwatch("report", path, "-f", "perfetto").stdout)["traceEvents"]
    drawn = [event for event in trace if event["name"] == "mapped"]
    assert drawn[0]["ts"] == pytest.approx(first * 1e6) and drawn[0]["args"]["bytes"] > 0


def strace_log(path, stamp):
    """Maps 1, 2, 4 and 8 MiB, an hour apart."""
    path.write_text("".join(
        f"{stamp(i)}mmap(NULL, {MIB << i}, PROT_READ, MAP_PRIVATE|MAP_ANONYMOUS, -1, 0) = {(i + 1) << 32:#x}\n"
        for i in range(4)))
    return path


@pytest.fixture
def night(tmp_path):
    """From 22:30 UTC to 01:30 of the next day."""
    start = datetime.datetime(2025, 3, 1, 22, 30, tzinfo=datetime.timezone.utc).timestamp()
    return strace_log(tmp_path / "night.log", lambda i: f"{start + 3600 * i:.6f} ")


@pytest.mark.parametrize("zone, start, end", [
    ("UTC0", "30m", "2h30min"), ("UTC0", "23:00", "01:00"), ("EAST-2", "01:00:00.5", "03:00"),
    ("EAST-2", "2025-03-01T23:00Z", "2025-03-02 03:00"), ("WEST5", "00:00+01:00", "2.5h"),
    ("UTC0", "2025-03-01 17:30-0530", "2025-03-02 03:00 +02")])
def test_clock_times_are_local_and_run_past_midnight(night, zone, start, end):
    mapped = report(night, "--from", start, "--to", end, env={**os.environ, "TZ": zone})["totals"]["mapped"]
    assert (mapped["start"], mapped["end"], mapped["total"]) == (MIB, 7 * MIB, 6 * MIB)


def test_a_file_without_times_takes_the_numbers_of_events(tmp_path):
    log = strace_log(tmp_path / "plain.log", lambda i: "")
    last = report(log)["totals"]["mapped"]["peak_event"]
    window = report(log, "--from", last - 1)
    assert (window["window"]["from_event"], window["totals"]["mapped"]["total"]) == (last - 1, 8 * MIB)
    assert "has no times" in refusal("report", log, "--from", "1s")


def test_diff_takes_the_window_of_each_file(night, tmp_path):
    faster = strace_log(tmp_path / "faster.log", lambda i: f"{1e9 + 1800 * i:.6f} ")
    done = memwatch("diff", night, faster, "--from", "10m", "--to", "70m", "-f", "json")
    total = json.loads(done.stdout)["totals"]["mapped"]["total"]
    assert (total["old"], total["new"]) == (2 * MIB, 6 * MIB)
    assert "nly the window" in " ".join(memwatch("diff", night, faster, "--from", "10m").stdout.split())


@pytest.mark.parametrize("edges, words", [
    (["--from", "4h"], "runs from"), (["--from", "2h", "--to", "1h"], "is empty"), (["--to", "0"], "is empty"),
    (["--from", "2025-03-02 00:00Z", "--to", "10m"], "is empty"), (["--to", "2025-02-01"], "begins at"),
    (["--from", "noon"], "is not a time"), (["--from", "25:00"], "is not a time"),
    (["--from", "2025-02-30"], "is not a time"), (["--from", "-1s"], "is not a time")])
def test_a_window_that_cannot_be_is_refused(night, edges, words):
    assert words in refusal("report", night, *edges)


@pytest.mark.parametrize("options, words", [
    (["--from", "03:10", "--", "true"], "no clock time"), (["--leaks", "--to", "1s", "--", "true"], "--leaks scans"),
    (["--from", "2s", "--duration", "1s", "-p", "no-such-program"], "--duration ends")])
def test_a_live_window_that_cannot_be_is_refused_before_the_run(options, words):
    assert words in refusal(*options, status=125)
