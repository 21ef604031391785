"""Java's frames in the distribution's JDK, whose libjvm is stripped."""
import json
import shutil
import signal
from collections import Counter
from pathlib import Path

import pytest
import shapes
from harness import (MEMWATCH, MIB, PATIENCE, PIPES, functions, hear, held, load, memwatch, need, need_perf,
                     sites, tell, trace, wait_until)


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    return shapes.build(need("javac"), tmp_path_factory.mktemp("java"))


@pytest.mark.parametrize("tier", shapes.TIERS)
def test_stacks_are_the_jvms_own(built, tier):
    shapes.check_tier(need("java"), built, tier)


def test_page_faults(built):
    need_perf()
    command = shapes.command(need("java"), built, ["-Xbatch", "-DwarmUp=2000", "-Dbytes=1048576"], "calls")
    report, done = trace("--touched", "--", *command)
    printed = shapes.printed_stacks(done.stderr)
    traced = {shapes.java_frames(site) for site in sites(report, "touched", "map_pages")}
    # A sample has only the innermost part of the stack.
    for stack in traced:
        assert len(stack) >= 2 and any(stack == true[:len(stack)] for true in printed), stack
    assert len(traced & set(printed)) > len(printed) / 2


def test_page_faults_of_a_growing_stack(built):
    need_perf()
    report, _ = trace("--touched", "--", need("java"), *shapes.SMALL, "-Xbatch", "-cp", built, "Deep")
    by_callers = Counter()
    for site in sites(report, "touched"):
        names = functions(site)
        if names[0] == "Deep.dive":
            by_callers[names[1:3] == ["Deep.dive"] * 2] += site["total"]
    # 128,000 frames of at least 16 bytes; the figures are estimates.
    assert by_callers[True] > MIB // 2 > 4 * by_callers[False]


def attach(spawn, java, *options):
    """Returns when the agent is in, which is while every thread is stopped."""
    watcher = spawn([MEMWATCH, "--heap", "--exact", "--no-top", *options, "-p", java.pid], **PIPES)
    wait_until(lambda: "memwatch-agent" in Path(f"/proc/{java.pid}/maps").read_text(), "the agent")
    return watcher


def detach(watcher):
    watcher.send_signal(signal.SIGINT)
    output = "".join(watcher.communicate(timeout=PATIENCE))
    assert watcher.returncode == 0, output
    return output


def test_attaching_to_code_that_is_compiled_already(built, spawn, tmp_path):
    flags = ["-Xbatch", "-DwarmUp=10000"]
    with open(tmp_path / "stacks", "w+", encoding="utf-8") as printed:
        java = spawn(shapes.command(need("java"), built, flags, "calls", "wait", "calls", "wait"),
                     **{**PIPES, "stderr": printed})
        hear(java, "waiting")
        before = len((tmp_path / "stacks").read_bytes())
        watcher = attach(spawn, java, "-o", tmp_path / "report.json")
        tell(java, "g")
        hear(java, "waiting")
        detach(watcher)
    shapes.assert_same_stacks(load(tmp_path / "report.json"), (tmp_path / "stacks").read_bytes()[before:].decode())
    tell(java, "g")
    assert java.wait(PATIENCE) == 0


def row_of(method):
    """How a row names the line at which one of Service's methods takes memory."""
    call = {"keepBuffer": "allocateDirect(", "keepDeflater": "new Deflater(", "startWorker": ".start("}[method]
    lines = (shapes.HERE / "Service.java").read_text().splitlines()
    [number] = [number for number, line in enumerate(lines, 1) if call in line]
    return f"Service.{method} Service.java:{number}"


def service(built):
    return [need("java"), *shapes.SMALL, "-cp", built, "Service"]


def test_the_summary_names_buffers_and_threads(built):
    done = memwatch("--", *service(built), input="")
    assert row_of("keepBuffer") in done.stderr
    assert row_of("startWorker") in done.stderr


def test_an_attach_names_buffers_and_deflaters(built, spawn, tmp_path):
    java = spawn(service(built), **PIPES)
    rounds = hear(java, "rounds")
    watcher = attach(spawn, java, "--record", tmp_path / "run.mw")
    tell(java, "g")
    buffer_bytes = hear(java, "buffers")
    summary = detach(watcher)
    assert row_of("keepBuffer") in summary and row_of("keepDeflater") in summary
    report = json.loads(memwatch("report", "-f", "json", tmp_path / "run.mw").stdout)
    assert held(report, "heap", "java.nio.ByteBuffer.allocateDirect", at="end") == pytest.approx(buffer_bytes, 0.01)
    # zlib.h: at the default settings, deflate takes 256 KiB and a few more.
    assert held(report, "heap", "Service.keepDeflater", at="end") == pytest.approx(rounds * (262 << 10), 0.05)


def test_an_unknown_layout_gets_native_frames_and_one_warning(built, tmp_path):
    home = shapes.home_of(need("java"))
    for folder in ("bin", "lib", "lib/server"):
        (tmp_path / folder).mkdir()
    for file in (*home.glob("lib/*"), *home.glob("lib/server/*"), home / "conf"):
        if file.name not in ("server", "libjvm.so", "libjli.so"):
            (tmp_path / file.relative_to(home)).symlink_to(file)
    for name in ("bin/java", "lib/libjli.so"):
        shutil.copy(home / name, tmp_path / name)
    library = (home / "lib/server/libjvm.so").read_bytes()
    (tmp_path / "lib/server/libjvm.so").write_bytes(library.replace(b"_orig_pc_offset\0", b"_orig_pc_shifts\0"))

    report, _ = trace("--", *shapes.command(tmp_path / "bin/java", built, ["-Xint"], "calls"))
    [warning] = [warning for warning in report["warnings"] if warning["kind"] == "no-script-frames"]
    assert "nmethod::_orig_pc_offset" in warning["text"] and warning["count"] == 1
    assert sites(report, "mapped", "Java_Shapes_take")
    assert not any(shapes.java_frames(site) for site in report["sites"])
