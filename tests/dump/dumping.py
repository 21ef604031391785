"""What the tests of dumps share."""
import contextlib
import json
import os
from pathlib import Path

from harness import MEMWATCH, PIPES, facts, hear, proc_status, program, run, tell, wait_until

WITNESS = program("dump/witness")
HOLD = program("dump/hold")
COPY, STOPPED, RUNNING, CORE = range(4)
PLACES = ["ordinary", "dontfork", "wipeonfork", "shared", "noaccess"]


def await_ready(process):
    lines = []
    while (line := process.stdout.readline()) != "ready 1\n":
        assert line, process.stderr.read()
        lines.append(line)
    process.facts = facts("".join(lines))
    return process


def witness(spawn, *setups, before=(), path=WITNESS, **options):
    return await_ready(spawn([*before, path, *setups], **PIPES, **options))


def command(process, letter, answer):
    tell(process, letter)
    return hear(process, answer)


def assert_untroubled(process):
    troubles = command(process, "c", "troubles")
    if troubles:
        process.kill()
    assert not troubles, process.stderr.read()


def threads(pid):
    return [int(tid) for tid in os.listdir(f"/proc/{pid}/task")]


def of_each_thread(pid, read):
    found = []
    for tid in threads(pid):
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            found.append(read(tid))
    return found


def children(pid):
    lists = of_each_thread(pid, lambda tid: Path(f"/proc/{pid}/task/{tid}/children").read_text())
    return [int(child) for text in lists for child in text.split()]


def states(pid):
    return set(of_each_thread(pid, lambda tid: proc_status(pid, tid)["State"][0]))


def is_left_alone(pid):
    """No child, no tracer, and no thread that blocks every signal, as the added one does."""
    statuses = of_each_thread(pid, lambda tid: proc_status(pid, tid))
    return not children(pid) and all(status["TracerPid"] == "0" and status["SigBlk"] != "fffffffffffbfeff"
                                     for status in statuses)


def assert_left_alone(pid):
    """For a busy one, whose threads block every signal for a moment when they start another."""
    assert not children(pid) and set(of_each_thread(pid, lambda tid: proc_status(pid, tid)["TracerPid"])) == {"0"}
    wait_until(lambda: is_left_alone(pid), "the added thread to go")


def inspect(*args, memwatch=MEMWATCH, before=(), **options):
    done = run(*before, memwatch, "inspect", "-f", "json", *args, **options)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def warning(report, kind):
    return " ".join(warning["text"] for warning in report["warnings"] if warning["kind"] == kind)


class Dump:
    """One that lives until end()."""

    def __init__(self, spawn, what, before=()):
        self.process = spawn([*before, HOLD, what], **PIPES)
        self.method = hear(self.process, "method")
        self.threads = hear(self.process, "threads")

    def ask(self, question, argument=0):
        return command(self.process, f"{question} {argument}\n", question)

    def end(self):
        """Returns its warnings."""
        self.process.stdin.close()
        warnings = self.process.stderr.read()
        assert self.process.wait() == 0, warnings
        return warnings


def assert_holds_all(dump, known):
    """known: the facts of a witness that had not yet written anywhere."""
    assert {place: dump.ask("data", known[place]) for place in PLACES} == dict.fromkeys(PLACES, 1)
    assert dump.ask("word", known["constant"]) == 77
    assert dump.ask("registers", known["register"]) >= 1
    assert dump.ask("tls") == known["tls"]
    assert known["depth"] < dump.ask("frames") < known["depth"] + 10
