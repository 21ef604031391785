"""Files of earlier releases, of later ones, and files whose first segments were cut away."""
import gzip
import json
import random
import re
from pathlib import Path

import pytest
from harness import MIB, SOURCE, held, memwatch, warning_kinds
from recordings import (OPAQUE, chunk, event, first_head, numbers, only_chunk, report, segments,
                        text)

# Each NAME.json.gz is the report of NAME.mw by the release that wrote it. Never make them again.
FIXTURES = Path(__file__).parent / "fixtures"
KEPT = sorted(FIXTURES.glob("*.mw"))
SEGMENTED = FIXTURES / "v2-segments.mw"

FINISH, STRING, EVENT, TEMPLATE, REPEAT = 1, 2, 6, 7, 128
BEGIN, MEASURE, ALLOC, RELEASE, HEAP, MALLOC, MORE = 0, 1, 18, 21, 6, 9, 1 << 15
PID, OP, FLAGS, METRIC, SIZE, VALUE_COUNT, STRINGS = 0, 3, 4, 5, 7, 14, 16


def assert_kept(old, new, path=""):
    """Every field is still there with its value. There may be more."""
    if isinstance(old, dict):
        for name, value in old.items():
            assert name in new, f"{path}.{name}"
            assert_kept(value, new[name], f"{path}.{name}")
    elif isinstance(old, list):
        assert len(old) == len(new), path
        for index, (one, other) in enumerate(zip(old, new)):
            assert_kept(one, other, f"{path}[{index}]")
    else:
        assert old == new, path


@pytest.mark.parametrize("path", KEPT, ids=lambda path: path.stem)
def test_a_kept_recording_gives_its_report_also_when_recorded_again(path, tmp_path):
    expected = json.loads(gzip.decompress(path.with_suffix(".json.gz").read_bytes()))
    assert_kept(expected, report("--record", tmp_path / "again.mw", path))
    assert_kept(expected, report(tmp_path / "again.mw"))


@pytest.mark.parametrize("path", KEPT, ids=lambda path: path.stem)
def test_a_kept_report_can_be_compared_with_its_recording(path):
    done = memwatch("diff", "--max-growth", "mapped=0%", path.with_suffix(".json.gz"), path)
    assert done.returncode == 0, done.stderr
    done = memwatch("diff", "--max-growth", "mapped=0%", path, path.with_suffix(".json.gz"))
    assert done.returncode == 0, done.stderr


def test_the_addresses_of_version_1_are_read():
    assert "misaligned" in warning_kinds(report("--alignment", "4096", FIXTURES / "v1-addresses.mw"))
    assert "misaligned" not in warning_kinds(report("--alignment", "16", FIXTURES / "v1-addresses.mw"))


@pytest.mark.parametrize("name", ["v1-x86_64", "v1-aarch64", "v2-x86_64"])
def test_every_version_and_architecture_has_the_true_figures(name):
    """Each is of `memwatch --heap --record FILE -- ./worker 3`."""
    old = report(FIXTURES / f"{name}.mw")
    assert old["command"] == ["./worker", "3"] and old["exit"]["status"] == 0
    assert held(old, "heap", "take_heap", at="end") == 3 * MIB
    assert held(old, "heap", "churn", at="total") == sum(201 + i % 100 for i in range(20000))
    assert held(old, "mapped", "take_mapping") == 3 * MIB
    assert abs(held(old, "rss", "take_mapping") - 3 * MIB) < MIB / 4
    assert not any(kind.startswith("recording-") for kind in warning_kinds(old))


@pytest.mark.parametrize("title, header, pattern", [
    ("Flags", "event.h", r"^\tMW_F_(\w+) = 1 << (\d+),"), ("Metrics", "metric.h", r"^\tROW\((\w+),()"),
    ("Sources", "metric.h", r"^\tMW_SOURCE_(\w+),()"), ("Ops", "metric.h", r"^\tMW_OP_(\w+),()")])
def test_the_numbers_are_those_of_the_manual(title, header, pattern):
    manual = (SOURCE / "doc/recordings.md").read_text()
    promised = re.findall(r"(\d+) ([\w-]+)", re.search(rf"^\| {title} \|(.*)", manual, re.M)[1])
    found = re.findall(pattern, (SOURCE / "src/core" / header).read_text(), re.M)
    ours = [(bit or str(index), name.lower()) for index, (name, bit) in enumerate(found)]
    assert promised and ours[:len(promised)] == promised


def allocation(size, more=None):
    return event(ALLOC, {PID: 7, OP: MALLOC, METRIC: HEAP, SIZE: size} | (more or {}))


def crafted(path, records=b"", head_flags=0, chunks=b""):
    """A run that allocates 1000 bytes before the records and 200 after them."""
    path.write_bytes(first_head(1 | head_flags) + chunks + only_chunk(
        numbers(STRING, 2) + text("job")
        + numbers(EVENT) + event(BEGIN, {VALUE_COUNT: 1, STRINGS: 3}, [1])
        + numbers(EVENT) + event(MEASURE, {METRIC: HEAP})
        + numbers(EVENT) + allocation(1000) + records
        + numbers(TEMPLATE, 0) + allocation(200) + bytes([REPEAT, 0]) + numbers(64, FINISH)))
    return path


NEWER = {
    "record": (numbers(100, 3) + bytes([FINISH] * 3), 0),
    "kind": (numbers(EVENT) + event(200, {PID: 7, VALUE_COUNT: 4, STRINGS: 6}, [99, 1, 99, 1]), 0),
    "metric": (numbers(EVENT) + allocation(30, {METRIC: 256 + HEAP}), 0),
    "template": (numbers(TEMPLATE, 5) + allocation(30, {METRIC: 90}) + bytes([REPEAT, 5, 16]), 0),
    "strings": (numbers(EVENT) + event(BEGIN, {VALUE_COUNT: 2, STRINGS: 5}, [1, 99]), 0),
    "op": (numbers(EVENT) + allocation(30, {OP: 200}), 30),
    "flag": (numbers(EVENT) + allocation(30, {FLAGS: 1 << 50}), 30),
    "field": (numbers(EVENT) + allocation(30, {40: 2**60, 63: 1}), 30),
}


def newer_warnings(figures):
    return [warning["count"] for warning in figures["warnings"] if warning["kind"] == "recording-newer"]


@pytest.mark.parametrize("what", NEWER)
def test_what_a_newer_release_wrote_is_skipped_and_said(what, tmp_path):
    records, kept_bytes = NEWER[what]
    figures = report(crafted(tmp_path / "new.mw", records))
    assert figures["command"] == ["job"]
    assert figures["totals"]["heap"]["end"] == 1200 + kept_bytes
    assert newer_warnings(figures) == [1]


@pytest.mark.parametrize("flags, peak", [(0, 6000), (MORE, 1200)])
def test_a_skipped_event_still_ends_its_step(flags, peak, tmp_path):
    records = (numbers(EVENT) + allocation(5000, {FLAGS: MORE}) + numbers(EVENT) + event(200, {FLAGS: flags})
               + numbers(EVENT) + event(RELEASE, {PID: 7, METRIC: HEAP, SIZE: 5000}))
    assert report(crafted(tmp_path / "new.mw", records))["totals"]["heap"]["peak"] == peak


def test_it_is_said_once_and_only_when_true(tmp_path):
    records = b"".join(records for records, _ in NEWER.values())
    assert newer_warnings(report(crafted(tmp_path / "a", records), crafted(tmp_path / "b", records))) == [1]
    assert newer_warnings(report(crafted(tmp_path / "flag", head_flags=4))) == [1]
    padded = report(crafted(tmp_path / "padded", chunks=chunk(bytes(100), OPAQUE)))
    assert padded["totals"]["heap"]["end"] == 1200 and not padded["warnings"]


def test_each_segment_of_a_real_run_opens_alone(tmp_path):
    """It is of `memwatch --heap -- ./worker 3 hold`, with a segment begun at each chance."""
    data, rest = SEGMENTED.read_bytes(), tmp_path / "rest.mw"
    whole = report(SEGMENTED)
    assert len(segments(data)) > 2 and "starts-mid-run" not in warning_kinds(whole)
    for segment in segments(data)[1:]:
        rest.write_bytes(data[segment.offset:])
        figures = report("--record", tmp_path / "again.mw", rest)
        assert warning_kinds(figures) == {"starts-mid-run"}
        assert figures["command"] == whole["command"] and figures["exit"] == whole["exit"]
        assert held(figures, "heap", "take_heap", at="end") == 3 * MIB
        assert held(figures, "mapped", "take_mapping", at="end") == 3 * MIB
        for metric, totals in whole["totals"].items():
            assert figures["totals"][metric]["end"] == totals["end"]
        assert report(tmp_path / "again.mw") == figures
    assert held(figures, "heap", "take_heap", at="total") == 0


def test_a_missing_segment_ends_the_recording(tmp_path):
    data = SEGMENTED.read_bytes()
    _, second, third, *_ = segments(data)
    (tmp_path / "gap.mw").write_bytes(data[:second.offset] + data[third.offset:])
    figures = report(tmp_path / "gap.mw")
    assert "recording-damaged" in warning_kinds(figures)
    assert figures["seconds"] == pytest.approx(second.time_ns / 1e9, abs=1e-3)


def test_a_part_of_a_checkpoint_is_refused(tmp_path):
    data = SEGMENTED.read_bytes()
    last = segments(data)[-1]
    (tmp_path / "part.mw").write_bytes(data[last.offset:last.checkpoint_end - 1])
    done = memwatch("report", tmp_path / "part.mw")
    assert done.returncode == 2 and "before its first event" in done.stderr


def test_a_long_recording_gets_segments_by_itself(tmp_path):
    pick, live, lines = random.Random(1), {}, []
    for _ in range(130000):
        address, size = pick.getrandbits(56) << 4, pick.choice([16, 100, 4000])
        live[address] = size
        lines.append(f"m {size} {address:#x}\n")
        if len(live) > 50:
            address = pick.choice(list(live))
            del live[address]
            lines.append(f"f {address:#x}\n")
    (tmp_path / "trace").write_text("".join(lines))
    whole = report("--record-addresses", "--record", tmp_path / "long.mw", tmp_path / "trace")
    assert report(tmp_path / "long.mw") == whole
    data = (tmp_path / "long.mw").read_bytes()
    _, second, *_ = segments(data)
    assert second.checkpoint_end - second.offset < second.offset / 100
    (tmp_path / "rest.mw").write_bytes(data[second.offset:])
    rest = report(tmp_path / "rest.mw")
    assert rest["totals"]["heap"]["end"] == sum(live.values())
    assert rest["totals"]["heap"]["total"] < whole["totals"]["heap"]["total"]
    assert rest.get("seconds") == whole.get("seconds")
