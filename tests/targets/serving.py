"""What the tests of whole services share. A program's name is unique, so that -p finds no other."""
import secrets
import shutil
import sys

from harness import PIPES, SOURCE, hear, program, tell

sys.path.append(str(SOURCE / "tests/attach"))
from attaching import Watch, assert_free, is_traced  # noqa: E402, F401

SERVICE = program("targets/service")
ROOM = "." * 40  # A last argument, which makes room for a title.


def unique_name():
    return "t" + secrets.token_hex(6)


def copy_as(folder, name):
    return shutil.copy(SERVICE, folder / name)


def prefork(spawn, kinds, shared_mib=0, growth_mib=1, path=SERVICE, before=(), **options):
    master = spawn([*before, path, "prefork", shared_mib, growth_mib, kinds, ROOM], **PIPES, **options)
    master.workers = [hear(master, "worker") for kind in kinds if kind != "z"]
    hear(master, "pid")
    return master


def grow(master):
    tell(master, "g")
    return hear(master, "grown")


def pids(report):
    return {process["pid"] for process in report["processes"]}


def findings(report):
    return [finding for finding in report["findings"] if finding["kind"] == "unwatched-children"]


def assert_refused(done, cause, remedy):
    assert (done.returncode, done.stdout) == (125, "")
    lines = done.stderr.splitlines()
    assert len(lines) == 2 and cause in lines[0] and remedy in lines[1], done.stderr
