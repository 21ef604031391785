"""What memcheck and LeakSanitizer say that a command lost, as (directly, indirectly) in bytes."""
import re
import tempfile
import xml.etree.ElementTree as xml
from pathlib import Path

import pytest
from harness import EMULATED, need, run, sites, trace


def by_memwatch(*command, **options):
    report, _ = trace("--leaks", "--", *command, **options)
    direct = sum(site["lost_directly"] for site in sites(report, "heap"))
    return direct, report["totals"]["heap"]["lost"] - direct


def by_memcheck(*command, **options):
    """ "Possibly lost" is a pointer into the middle, which holds a block."""
    if EMULATED:
        pytest.skip("too slow when emulated")
    with tempfile.NamedTemporaryFile() as file:
        # At its usual low addresses, a mere number such as a time may point into a large block.
        done = run(need("valgrind"), "--aspace-minaddr=0x180000000", "--leak-check=full",
                   "--show-leak-kinds=definite,indirect", "--undef-value-errors=no",
                   "--read-inline-info=no", "--xml=yes", f"--xml-file={file.name}",
                   "--child-silent-after-fork=yes", *command, **options)
        assert done.returncode == 0, done.stderr
        errors = xml.parse(file.name).findall("error")
    definite, indirect = (sum(int(error.findtext("xwhat/leakedbytes")) for error in errors
                              if error.findtext("kind") == kind)
                          for kind in ("Leak_DefinitelyLost", "Leak_IndirectlyLost"))
    return definite - indirect, indirect  # A direct leak's record includes what hangs off it.


def by_lsan(*command, **options):
    """AddressSanitizer's library has it, and can be preloaded into the very same program."""
    library = Path(run(need("gcc"), "-print-file-name=libasan.so").stdout.strip())
    if not library.is_absolute():
        pytest.skip("LeakSanitizer is not installed")
    done = run("env", f"LD_PRELOAD={library}", "ASAN_OPTIONS=exitcode=0:symbolize=0",
               "LSAN_OPTIONS=", *command, **options)
    assert done.returncode == 0 and "fatal error" not in done.stderr, done.stderr
    return tuple(sum(map(int, re.findall(rf"^{kind} leak of (\d+) byte", done.stderr, re.M)))
                 for kind in ("Direct", "Indirect"))


def real_commands(folder):
    """The repository that git reads is made in the folder."""
    git = [need("git"), "-C", folder, "-c", "user.name=T", "-c", "user.email=t@example.org"]
    (folder / "file").write_text("one\ntwo\n")
    for words in (["init", "-q"], ["add", "file"], ["commit", "-q", "-m", "First"]):
        run(*git, *words, check=True)
    return {"git": [*git, "--no-pager", "log", "-p"],
            "sqlite3": [need("sqlite3"), ":memory:",
                        "create table t(a); insert into t values (1), (2); select sum(a) from t"],
            "python3": ["/usr/bin/python3", "-I", "-S", "-c", "print(sum(range(9)))"]}
