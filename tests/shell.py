"""An interactive shell in a real terminal, for tests of job control."""
import re

from harness import need, run, wait_until


class Shell:
    def __init__(self, folder):
        self.tmux = [need("tmux"), "-S", folder / "tmux", "-f", "/dev/null"]
        self.asked = 0

    def __enter__(self):
        self.call("new-session", "-d", "-x", 200, "-y", 100, "env PS1='prompt> ' HISTFILE= bash --norc")
        self.await_text("prompt>")
        return self

    def __exit__(self, *_):
        run(*self.tmux, "kill-server")

    def call(self, *args):
        return run(*self.tmux, *args, check=True).stdout

    def press(self, key):
        self.call("send-keys", key)

    def enter(self, line):
        self.call("send-keys", "-l", line + "\n")

    def screen(self):
        return self.call("capture-pane", "-p", "-J")

    def await_text(self, text):
        wait_until(lambda: text in self.screen(), f"{text!r} on the screen")
        return self.screen()

    def status(self):
        """The status of the last command."""
        self.asked += 1
        self.enter(f"echo status{self.asked}=$?")
        pattern = rf"status{self.asked}=(\d+)"
        return int(wait_until(lambda: re.search(pattern, self.screen()), "the status")[1])
