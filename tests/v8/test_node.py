"""JavaScript's frames, with the node that is on the PATH."""
import pytest

import node_checks
from attach.attaching import Watch, assert_free
from harness import MIB, PIPES, hear, held, need, need_perf, program, rounds, run, sites, tell, trace
from node_checks import HERE


@pytest.fixture
def node():
    return need("node")


def test_names(node, tmp_path):
    node_checks.check_names(node, tmp_path, "heap")


def test_tiers(node, tmp_path):
    node_checks.check_tiers(node, tmp_path, "mapped")


def test_hot_code(node, tmp_path):
    node_checks.check_hot_code(node, tmp_path)


@pytest.mark.parametrize("metric", ["mapped", "heap"])
def test_reused_addresses(node, tmp_path, metric):
    node_checks.check_reused_addresses(node, tmp_path, metric)


def test_collections_that_move_everything(node):
    node_checks.check_collections(node)


def test_with_a_debugger(node, tmp_path):
    node_checks.check_debugged(node, tmp_path)


@pytest.mark.parametrize("metric, option", [("mapped", "--exact"), ("heap", "--heap")])
def test_attach(node, spawn, tmp_path, metric, option):
    target = spawn([node, HERE / "service.js"], env=node_checks.environment(tmp_path, metric), **PIPES)

    def request():
        tell(target, "\n")
        hear(target, "done")

    request()
    (tmp_path / "traces").write_text("")
    watch = Watch(spawn, tmp_path / "report.json", option, "-p", target.pid)
    watch.snapshot()
    for _ in range(4):
        request()
    node_checks.assert_same_stacks(watch.end(), tmp_path, metric)
    assert_free(target.pid)
    request()


def test_page_faults_get_the_right_name_or_none(node):
    need_perf()
    count = rounds(30, 10)
    report, _ = trace("--touched", "--", node, *node_checks.REUSING, HERE / "faults.js", count)
    assert held(report, "touched", "lasting", at="total") == pytest.approx(64 * MIB, rel=0.2)
    # A neighbour's pages would add at least 1 MiB. The first may also be charged some of the start-up's.
    for i in range(1, count):
        assert held(report, "touched", f"brief{i}", at="total") < (1.9 + i % 2) * MIB, i


def test_add_on(node, tmp_path):
    addon = tmp_path / "addon.node"
    run(need("gcc"), "-shared", "-fPIC", "-o", addon, HERE / "addon.c", check=True)
    script = f"const leak = require('{addon}');\nfunction caller() {{\nfor (let i = 0; i < 50; i++) leak() }}\ncaller()"
    report, _ = trace("--heap", "--", node, "-e", script, env={})
    [site] = [site for site in sites(report, "heap", "leak") if site["end"] == 50 * 100000]
    assert node_checks.script_frames(site)[:2] == (("caller", "[eval]", 3), ("<anonymous>", "[eval]", 4))


def test_stray_frame_pointer_into_memory_that_goes_away(node, tmp_path):
    addon = tmp_path / "stray.node"
    run(need("gcc"), "-shared", "-fPIC", "-pthread", "-o", addon, HERE / "stray.c", check=True)
    report, _ = trace("--heap", "--", node, "-e", f"require('{addon}')", env={})
    assert any(site["end"] == 8 * 100000 for site in sites(report, "heap"))


def test_no_script_frames(node, tmp_path):
    report, _ = trace("--no-script-frames", "--", node, HERE / "names.js",
                      env=node_checks.environment(tmp_path, "mapped"))
    assert held(report, "mapped", "calloc", at="total") > 100 * MIB
    assert not any(node_checks.script_frames(site) for site in report["sites"])


def test_unknown_layout_gives_native_frames_and_one_warning():
    report, _ = trace("--", program("v8/foreign"))
    assert held(report, "mapped", "main") == 64 * MIB
    [warning] = report["warnings"]
    assert warning["kind"] == "no-script-frames"
