"""A thread arena is malloc's, not that of the call which happened to open it."""
import pytest

from harness import MIB, facts, held, load, memwatch, program, trace

LABEL = "[malloc arenas]"


@pytest.mark.parametrize("name", ["arenas", "arenas-stripped"])
def test_arenas_go_under_the_label_and_a_reservation_like_them_does_not(name, tmp_path):
    recording = tmp_path / "run.mwr"
    report, done = trace("--record", recording, "--", program(f"memfiles/{name}"))
    truth = facts(done.stdout)
    assert held(report, "mapped", LABEL, at="end") == truth["reserved"]
    for metric in ("writable", "rss"):
        assert truth["filled"] <= held(report, metric, LABEL, at="end") < truth["filled"] + 3 * MIB
    if name == "arenas":
        assert held(report, "mapped", "keep_nothing", at="total") == 0
        assert held(report, "mapped", "reserve_alike", at="end") == 64 * MIB

    assert memwatch("report", recording, "-o", tmp_path / "again.json").returncode == 0
    again = load(tmp_path / "again.json")
    assert held(again, "mapped", LABEL, at="end") == truth["reserved"]
    assert again["totals"]["mapped"] == report["totals"]["mapped"]
