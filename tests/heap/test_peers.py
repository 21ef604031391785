"""Real programs make the same calls as heaptrack sees, but for those that it causes itself."""
import os
import subprocess
from collections import Counter

import pytest
from harness import need, run, trace, warning_kinds

SOURCE = "#include <map>\nint f(std::map<int, long> &m) { return m[1]; }\n"
QUERY = ("with recursive c(x) as (select 1 union all select x + 1 from c limit 20000) "
         "select count(distinct x) from c")
SCRIPT = "import json; json.loads(json.dumps([str(i) for i in range(9000)]))"
ATEXIT_BLOCK_BYTES = 1040
# gcc's collector keeps a table for each 16 MiB, and each 4 GiB, that its pages happen to fall in.
BY_CHANCE = {"g++": {32768, 2064}}


def heaptrack_calls(folder, command):
    """The sizes that were asked for, the peak and the leak, from its raw log."""
    run(need("heaptrack"), "--raw", "-o", folder / "log", *command, cwd=folder)
    [path] = folder.glob("log.raw.*")
    unpack = need("zstd" if path.suffix == ".zst" else "gzip")
    sizes, live, held, peak = [], {}, 0, 0
    for line in subprocess.check_output([unpack, "-dc", path]).splitlines():
        fields = line.split()
        if fields[0] == b"+":
            sizes.append(int(fields[1], 16))
            live[fields[3]] = sizes[-1]
            held += sizes[-1]
            peak = max(peak, held)
        elif fields[0] == b"-":
            held -= live.pop(fields[1], 0)
    return sizes, peak, held


def compiler(folder):
    (folder / "a.cpp").write_text(SOURCE)
    assert run(need("g++"), "-E", "a.cpp", "-o", "a.ii", cwd=folder).returncode == 0
    proper = run(need("g++"), "-print-prog-name=cc1plus").stdout.strip()
    # heaptrack does not follow children, so both watch the compiler proper.
    return [proper, "-quiet", "-fpreprocessed", "-O1", "a.ii", "-o", os.devnull]


COMMANDS = {
    # Without PYTHONMALLOC, small objects (and heaptrack's two variables) stay off the heap.
    "python3": lambda folder: [need("python3"), "-S", "-B", "-c", SCRIPT],
    "sqlite3": lambda folder: [need("sqlite3"), ":memory:", QUERY],
    "g++": compiler,
}


@pytest.mark.parametrize("name", COMMANDS)
def test_totals_agree_with_heaptrack(name, tmp_path, monkeypatch):
    need("heaptrack")
    for variable in list(os.environ):
        monkeypatch.delenv(variable)
    monkeypatch.setenv("PATH", "/usr/bin:/bin")
    monkeypatch.setenv("PYTHONHASHSEED", "0")
    # Else Python calls setenv, which copies an environment that heaptrack has made longer.
    monkeypatch.setenv("LC_ALL", "C.UTF-8")
    # heaptrack is a shell script, which sets this; without it gcc allocates to find out.
    monkeypatch.setenv("PWD", str(tmp_path))
    command = COMMANDS[name](tmp_path)
    sizes, peak, leaked = heaptrack_calls(tmp_path, command)
    report, _ = trace("--heap", "--", *command, cwd=tmp_path)
    ours, theirs = Counter(dict(report["calls"]["heap"]["sizes"]["bins"])), Counter(sizes)
    totals = report["totals"]["heap"]
    chance = {size: theirs.pop(size, 0) - ours.pop(size, 0) for size in BY_CHANCE.get(name, ())}
    chance_bytes = sum(size * count for size, count in chance.items())
    extra, only_ours = theirs - ours, ours - theirs

    assert not only_ours, extra
    assert all(abs(count) <= 2 for count in chance.values())
    # heaptrack loads the C++ library, whose first act is to allocate its pool for exceptions. The
    # exit handlers that they register may take one more of glibc's blocks. Both go at exit.
    assert extra in (Counter([sizes[0]]), Counter([sizes[0], ATEXIT_BLOCK_BYTES]))
    extra_bytes = sum(extra.elements())
    assert totals["count"] == len(sizes) - len(extra) - sum(chance.values())
    assert totals["total"] == sum(sizes) - extra_bytes - chance_bytes
    assert totals["peak"] == pytest.approx(peak - extra_bytes, abs=2 * sum(chance))
    assert totals["end"] == leaked - chance_bytes
    assert not warning_kinds(report) & {"unknown-free", "double-free", "already-live"}
