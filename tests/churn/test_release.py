"""memwatch holds no deleted file's space and keeps no mount busy, and names stay right."""
import shutil

import pytest
from harness import MEMWATCH, MIB, facts, functions, load, need, program, rounds, run, sites, trace

BALLAST, OTHER = program("churn/ballast"), program("churn/ballast-other")
MODES = pytest.mark.parametrize("options", [[], ["--heap"]], ids=["default", "heap"])
MOUNT = 'mount -t tmpfs -o size=24m none "$1"'


def on_small_disk(tmp_path, options, script, *arguments, before="true"):
    """Traces a script whose $1 is a folder; `before` runs in its namespace ahead of memwatch."""
    unshare = [need("unshare"), "--user", "--map-root-user", "--mount"]
    if run(*unshare, "true").returncode != 0:
        pytest.skip("namespaces are not allowed")
    disk, output = tmp_path / "disk", tmp_path / "report.json"
    disk.mkdir()
    done = run(*unshare, "sh", "-ec", f'{before}; shift; exec "$@"', "sh", disk, MEMWATCH, *options,
               "-o", output, "--", "sh", "-ec", script, "sh", disk, *arguments)
    assert done.returncode == 0, done.stderr
    return load(output), done


def runs_of(report, function):
    """How many blocks were mapped there, by stacks that have their lines and inlined calls."""
    found = sites(report, "mapped", function)
    for site in found:
        names = functions(site)
        inlined = site["stack"][names.index(function) - 1]
        assert (inlined["function"], inlined["file"][-9:]) == ("inlined_take", "ballast.c")
        assert inlined["line"]
    return sum(site["total"] for site in found) // (37 * MIB)


@MODES
@pytest.mark.parametrize("name", ["program", "program$i"])
def test_deleted_programs_leave_the_disk_free(tmp_path, options, name):
    count = rounds(40, 8)
    script = f"""for i in $(seq {count}); do cp "$2" "$1/{name}"; "$1/{name}"; rm "$1/{name}"; done
                 stat -f -c 'all %b\nfree %f' "$1" """
    report, done = on_small_disk(tmp_path, options, script, BALLAST, before=MOUNT)
    assert facts(done.stdout)["free"] == facts(done.stdout)["all"]
    assert runs_of(report, "take_block") == count


@MODES
@pytest.mark.parametrize("is_mounted_first", [True, False])
def test_the_parent_can_unmount_as_soon_as_it_has_waited(tmp_path, options, is_mounted_first):
    count = 1 if is_mounted_first else rounds(10, 2)
    script = f"""for i in $(seq {count}); do {"true" if is_mounted_first else MOUNT}
                     cp "$2" "$1/program"; "$3" "$1" run "$1/program"; done"""
    report, _ = on_small_disk(tmp_path, options, script, BALLAST, program("churn/unmounts"),
                              before=MOUNT if is_mounted_first else "true")
    assert runs_of(report, "take_block") == count


@MODES
def test_a_library_is_released_by_dlclose(tmp_path, options):
    report, _ = on_small_disk(tmp_path, options, 'cp "$2" "$1/a.so"; "$3" "$1" load "$1/a.so"',
                              program("stack/plugin-a.so"), program("churn/unmounts"), before=MOUNT)
    assert [site["total"] for site in sites(report, "mapped", "leak_a")] == [37 * MIB]


def split(folder):
    """A stripped program, and its debug file beside it."""
    objcopy, debug = need("objcopy"), folder / "program.debug"
    assert run(objcopy, "--only-keep-debug", BALLAST, debug).returncode == 0
    assert run(objcopy, "--strip-all", f"--add-gnu-debuglink={debug}", BALLAST,
               folder / "program").returncode == 0
    return folder / "program", debug


@MODES
def test_a_debug_file_is_released_and_found_again(tmp_path, options):
    script = 'cp "$2" "$3" "$1"; "$1/program"; "$4" "$1" run "$1/program" more'
    report, _ = on_small_disk(tmp_path, options, script, *split(tmp_path), program("churn/unmounts"),
                              before=MOUNT)
    assert (runs_of(report, "take_block"), runs_of(report, "take_more")) == (1, 1)


def test_a_perf_map_does_not_keep_another_tmp_busy(tmp_path):
    inner = 'exec 3<"$0"; mount -t tmpfs none /tmp; cat <&3 >/tmp/jit; chmod +x /tmp/jit; /tmp/jit; umount /tmp'
    report, _ = on_small_disk(tmp_path, [], f"""unshare --mount sh -ec '{inner}' "$2" """,
                              program("stack/jit"))
    assert sites(report, "mapped", "JS:*generated app.js:1")


@MODES
def test_each_build_at_one_path_has_its_own_names(tmp_path, options):
    # Rewritten in place and with its time kept, the file has the same inode, size and mtime.
    builds = [shutil.copy(build, tmp_path) for build in (BALLAST, OTHER)]
    script = """for build in "$2" "$3" "$2" "$2" "$3"; do
                    cat "$build" >"$1"; chmod +x "$1"; touch -d 2020-01-01 "$1"; "$1"; done; rm "$1" """
    report, _ = trace(*options, "--", "sh", "-ec", script, "sh", tmp_path / "program", *builds)
    assert (runs_of(report, "take_block"), runs_of(report, "take_other")) == (3, 2)


@MODES
def test_a_small_program_that_runs_again_is_read_from_a_copy(tmp_path, options):
    script = """cp "$2" "$1/program"; "$1/program"; "$1/program"; "$1/program" more
                cat "$3" >"$1/program"; "$1/program"
                cat "$2" >"$1/program"; "$1/program"; "$4" "$1" run "$1/program" """
    report, _ = on_small_disk(tmp_path, options, script, program("churn/ballast-small"), OTHER,
                              program("churn/unmounts"), before=MOUNT)
    assert [runs_of(report, name) for name in ("take_block", "take_more", "take_other")] == [4, 1, 1]


def test_a_program_is_read_again_after_many_others(tmp_path):
    script = """"$2"; for i in $(seq 40); do ln -f "$3" "$1/other$i"; "$1/other$i"; done; "$2" more; "$2" """
    other = shutil.copy(OTHER, tmp_path)
    report, _ = trace("--", "sh", "-ec", script, "sh", tmp_path, BALLAST, other)
    assert [runs_of(report, name) for name in ("take_block", "take_more", "take_other")] == [2, 1, 40]
