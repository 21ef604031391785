"""The man page and the completions keep up with --help, and the page's examples run."""
import os
import re
import shlex
from pathlib import Path

import pytest

from harness import BUILD, SOURCE, memwatch, need, run, wait_until

MANUAL = SOURCE / "doc/memwatch.1"
PAGE_TEXT = MANUAL.read_text().replace("\\-", "-").replace("\\(aq", "'")
COMPLETION = SOURCE / "contrib/completion"
OPTION = r"(?<![\w-])(--[a-z][a-z-]+|-[a-zA-Z])\b"
START_SHELL = {
    "bash": ("bash --norc", f"source {shlex.quote(str(COMPLETION / 'memwatch.bash'))}"),
    "zsh": ("zsh -f", f"fpath+=({shlex.quote(str(COMPLETION))}); autoload compinit; compinit -uD"),
}


@pytest.fixture(scope="module")
def options():
    heads = re.findall(r"^ {2,6}(-\S+(?: -\S+)?)", memwatch("--help").stdout, re.MULTILINE)
    found = set(re.findall(OPTION, " ".join(heads)))
    assert {"-p", "--pid", "--no-top", "--max-growth"} <= found
    return found


def offered_by_bash(line):
    words = re.findall(r"[^ =]+|=", line) + [""] * line.endswith(" ")
    script = 'source "$0"; COMP_LINE=$1; COMP_WORDS=("${@:2}"); COMP_CWORD=$(($# - 2)); ' \
             '_memwatch; echo "${COMPREPLY[@]}"'
    return set(run("bash", "-c", script, COMPLETION / "memwatch.bash", line, *words).stdout.split())


def test_the_manual_has_an_entry_for_every_option_and_no_other(options):
    section = PAGE_TEXT.split(".SH OPTIONS")[1].split(".SH ")[0]
    heads = re.findall(r"^\.TP\n(.*)", section, re.MULTILINE)
    assert set(re.findall(OPTION, " ".join(heads))) == options


def test_bash_offers_every_option_and_no_other(options):
    assert offered_by_bash("memwatch -") == options


def test_zsh_knows_every_option_and_no_other(options):
    specs = re.findall(r"^\t+(?:one_run=\()?['\"](.*?)\[", (COMPLETION / "_memwatch").read_text(),
                       re.MULTILINE)
    assert set(re.findall(OPTION, " ".join(specs))) == options


def test_every_format_is_in_the_manual_and_the_completions():
    listed = re.search(r"--format FORMAT(.*?)\n +-", memwatch("--help").stdout, re.DOTALL)[1]
    formats = set(re.findall(r"\w+", listed)) - {"or"}
    assert offered_by_bash("memwatch -f ") == formats
    in_zsh = re.search(r"formats=\((.*?)\)", (COMPLETION / "_memwatch").read_text(), re.DOTALL)[1]
    assert set(in_zsh.split()) == formats
    assert formats <= set(re.findall(r"^\.B (\w+)$", PAGE_TEXT, re.MULTILINE))


@pytest.mark.parametrize("shell", START_SHELL)
def test_the_tab_key_completes(shell, tmp_path):
    need(shell)
    (tmp_path / "first-run.mw").touch()

    def tmux(*words):
        return run(need("tmux"), "-S", tmp_path / "socket", "-f", "/dev/null", *words).stdout

    command, setup = START_SHELL[shell]
    tmux("new-session", "-d", "-x", "300", "-c", tmp_path, f"env HISTFILE= {command}")
    try:
        tmux("send-keys", f"{setup}; echo rea''dy", "Enter")
        wait_until(lambda: "ready" in tmux("capture-pane", "-p"), "the shell")
        for typed, rest in [("--false-s", "haring"), ("-f spee", "dscope"), ("--at=to", "tal"),
                            ("--max rss=1G --by mod", "ule"), ("--heap -- sha512s", "um"),
                            ("-o out --max=heap@end=0 sha512s", "um"), ("cat fir", "st-run.mw"),
                            ("report fir", "st-run.mw"), ("diff a b --max-g", "rowth"),
                            ("inspect --show-c", "ontents")]:
            tmux("send-keys", "C-u", f"memwatch {typed}", "Tab")
            wait_until(lambda: typed + rest in tmux("capture-pane", "-p"), typed + rest)
    finally:
        tmux("kill-server")


def test_the_manual_formats_without_warnings():
    done = run(need("groff"), "-man", "-ww", "-z", MANUAL)
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.parametrize("example", re.findall(r"^\.EX\n(.*?)\n\.EE", PAGE_TEXT, re.DOTALL | re.M))
def test_an_example_of_the_manual_runs(example, tmp_path):
    yama = Path("/proc/sys/kernel/yama/ptrace_scope")
    if " -p " in example and os.geteuid() and yama.exists() and int(yama.read_text()):
        pytest.skip("Yama does not let an ordinary user attach")
    if "strace" in example:
        need("strace")
    # A slow machine may need longer to attach than the example's target lives.
    script = example.replace("sleep 3 ", "trap 'kill $!' EXIT; sleep 600 ")
    done = run("sh", "-ec", script, cwd=tmp_path,
               env={**os.environ, "PATH": f"{BUILD}:{os.environ['PATH']}"})
    assert done.returncode == 0, done.stderr
    assert "memwatch" in done.stdout + done.stderr
