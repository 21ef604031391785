"""A shell in a private tmux, and the program that the dashboard's tests watch."""
import contextlib
import os
import re
import shlex
import signal
import socket
import time
from pathlib import Path

from harness import MEMWATCH, PATIENCE, need, proc_status, program, run, wait_until

PROMPT = "ready>"
UNITS = {"B": 1, "KiB": 1 << 10, "MiB": 1 << 20, "GiB": 1 << 30}


class Terminal:
    def __init__(self, folder, columns=80, lines=24):
        self.folder = folder
        self.tmux = [need("tmux"), "-u", "-S", folder / "tmux", "-f", os.devnull]
        clean = {k: v for k, v in os.environ.items() if k not in ("NO_COLOR", "TMUX")}
        done = run(*self.tmux, "new-session", "-d", "-x", columns, "-y", lines, "-c", folder,
                   "env", f"PS1={PROMPT} ", "LC_ALL=C.UTF-8", "HISTFILE=", "bash", "--norc", "--noediting",
                   env=clean)
        assert done.returncode == 0, done.stderr
        self.expect(PROMPT)
        self.modes = self.stty()

    def command(self, *args):
        done = run(*self.tmux, *args)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def close(self):
        run(*self.tmux, "kill-server")

    def ask(self, name):
        return self.command("display", "-p", "#{%s}" % name).strip()

    def stty(self):
        return run("stty", "-g", "-F", self.ask("pane_tty"), check=True).stdout

    def text(self, *flags):
        return self.command("capture-pane", "-p", *flags)

    def keys(self, *names):
        self.command("send-keys", *names)

    def type(self, text):
        self.keys("-l", "--", text)

    def enter(self, line):
        self.type(line + "\r")

    def start(self, *args, before=""):
        """Runs memwatch; its exit status is shown afterwards."""
        script = self.folder / "start"
        script.write_text(f"{before} exec {shlex.join(map(str, [MEMWATCH, *args]))}\n")
        self.enter("sh start; echo status $?")

    def resize(self, columns, lines):
        self.command("resize-window", "-x", columns, "-y", lines)

    def wait(self, condition, what):
        deadline = time.monotonic() + PATIENCE
        while not (found := condition(text := self.text())):
            assert time.monotonic() < deadline, f"gave up waiting for {what}:\n{text}"
            time.sleep(0.02)
        return found

    def expect(self, pattern):
        """The match; its `string` is the whole screen."""
        return self.wait(lambda text: re.search(pattern, text, re.M), pattern)

    def expect_gone(self, pattern):
        return self.wait(lambda text: not re.search(pattern, text, re.M) and text, f"no {pattern}")

    def mouse(self, button, x, y):
        """Sends what a terminal sends, in the encoding that the program asked for."""
        assert self.ask("mouse_any_flag") == "1"
        if self.ask("mouse_sgr_flag") == "1":
            sent = f"\033[<{button};{x + 1};{y + 1}M"
            sent += f"\033[<{button};{x + 1};{y + 1}m" if button == 0 else ""
        else:
            codes = [button, 3] if button == 0 else [button]
            sent = "".join(f"\033[M{32 + code:c}{33 + x:c}{33 + y:c}" for code in codes)
        self.keys("-H", *(f"{ord(letter):02x}" for letter in sent))

    def place(self, pattern):
        found = self.expect(pattern)
        before = found.string[:found.start()].split("\n")
        return len(before[-1]), len(before) - 1

    def click(self, pattern):
        self.mouse(0, *self.place(pattern))

    def expect_given_back(self):
        self.wait(lambda _: self.ask("alternate_on") == "0" and self.stty() == self.modes,
                  "the terminal as it was")
        flags = [self.ask(name) for name in ("cursor_flag", "mouse_any_flag", "keypad_cursor_flag")]
        assert flags == ["1", "0", "0"]

    def tasks(self):
        """The /proc folders of the shell's threads and of all that it started."""
        pending = run(*self.tmux, "display", "-p", "#{pane_pid}").stdout.split()
        for pid in pending:
            with contextlib.suppress(FileNotFoundError, ProcessLookupError):
                for task in Path(f"/proc/{pid}/task").iterdir():
                    pending += (task / "children").read_text().split()
                    yield task

    def drawing_task(self):
        return next(task for task in self.tasks() if (task / "comm").read_text() == "dashboard\n")

    def wakeups(self):
        """The dashboard's own clock: its thread wakes several times a second, to see what is due."""
        return int(proc_status(self.drawing_task().name)["voluntary_ctxt_switches"])

    def await_wakeup(self):
        before = self.wakeups()
        wait_until(lambda: self.wakeups() > before, "the dashboard to wake")

    def end_processes(self):
        """A hang-up is not enough: its SIGCONT can make an exiting LeakSanitizer wait forever."""
        for task in list(self.tasks()):
            with contextlib.suppress(ProcessLookupError):
                os.kill(int(task.parent.parent.name), signal.SIGKILL)


class Server:
    """The other end of tests/ui/server."""

    def __init__(self, folder):
        self.argv = [program("ui/server"), folder / "s"]
        self.listener = socket.create_server(str(self.argv[1]), family=socket.AF_UNIX)
        self.listener.settimeout(PATIENCE)
        self.link = self.pid = self.interrupts = self.on_terminal = None

    def accept(self):
        connection = self.listener.accept()[0]
        connection.settimeout(PATIENCE)
        self.link = connection.makefile("rw")
        connection.close()
        self.await_answer()

    def await_answer(self):
        self.pid, self.interrupts, self.on_terminal = map(int, self.link.readline().split())

    def send(self, line):
        print(line, file=self.link, flush=True)

    def do(self, *lines):
        for line in lines:
            self.send(line)
            self.await_answer()
        return self

    def close(self):
        self.listener.close()
        if self.link:
            self.link.close()


def size_of(text):
    number, unit = text.split()
    return float(number) * UNITS[unit]
