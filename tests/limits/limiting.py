"""What the tests of limits share."""
import contextlib
import re

from cgroups import LEGACY, Cgroup, new_cgroup
from harness import MEMWATCH, MIB, PATIENCE, PIPES, hear, load, program, sites, wait_until

HOG = program("limits/hog")
LIMIT = 96 * MIB
UNITS = {"B": 1, "KiB": 1 << 10, "MiB": 1 << 20, "GiB": 1 << 30}


@contextlib.contextmanager
def limited_group(size_bytes=LIMIT):
    with new_cgroup() as group:
        group.limit(size_bytes)
        yield group


@contextlib.contextmanager
def subgroup(parent, name="inner"):
    if not LEGACY:
        (parent.folder / "cgroup.subtree_control").write_text("+memory")
    group = Cgroup(parent.folder / name)
    group.folder.mkdir()
    try:
        yield group
    finally:
        group.remove()


def limit_findings(report):
    return [finding for finding in report["findings"] or [] if finding["kind"] == "limit"]


def sizes_in(text):
    return [float(number) * UNITS[unit] for number, unit in re.findall(r"([\d.]+) (B|[KMG]iB)\b", text)]


def size_of(words, text):
    """The size that stands before these words."""
    match = re.search(rf"[\d.]+ \w+ {words}", text)
    assert match, text
    return sizes_in(match[0])[0]


def kind_bytes(report, kind, at="end"):
    return sum(site.get(at, 0) for site in sites(report, "cgroup") if site["stack"][0]["function"] == kind)


def start(spawn, *argv, word="started", **options):
    """A workload, or memwatch around one, that has said its word. Returns the workload's pid too."""
    process = spawn(argv, **PIPES, **options)
    return process, hear(process, word)


def attach(spawn, path, *args, memwatch=MEMWATCH, **options):
    """Returns when memwatch has read the baseline, after which its log names the mode."""
    log = path.with_suffix(".log")
    watcher = spawn([memwatch, "-o", path, "--log", log, *args], **PIPES, **options)
    wait_until(lambda: log.exists() and "\tmode\t" in log.read_text(), "the attach")
    return watcher


def report_of(watcher, path, status=0):
    watcher.stdin.close()
    assert watcher.wait(PATIENCE) == status, watcher.stderr.read()
    return load(path)
