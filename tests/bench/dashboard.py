"""What the dashboard costs, in a real terminal."""
import time
from contextlib import contextmanager
from pathlib import Path

from bench.figures import Figure
from bench.measure import SCALE, own_pids, running, traced
from harness import MEMWATCH, run, wait_until

SETTLE_SECONDS = 2
IDLE_SECONDS = 5


def tmux(*words):
    done = run("tmux", "-S", "tmux.socket", "-f", "/dev/null", *words)
    assert done.returncode == 0, done.stderr
    return done.stdout


def screen():
    return tmux("capture-pane", "-p")


@contextmanager
def terminal(command, awaited):
    """Yields memwatch's pid once the screen has the awaited text."""
    pid = int(tmux("new-session", "-d", "-x", 120, "-y", 40, "-P", "-F", "#{pane_pid}", *command))
    try:
        wait_until(lambda: awaited in screen(), f"{awaited} on the screen")
        time.sleep(SETTLE_SECONDS)
        yield pid
    finally:
        run("tmux", "-S", "tmux.socket", "kill-server")
        wait_until(lambda: run("tmux", "-S", "tmux.socket", "has-session").returncode, "tmux to end")


def idle_percent(pid):
    def cpu_ns():
        return sum(int(path.read_text().split()[0]) for one in own_pids(pid)
                   for path in Path(f"/proc/{one}/task").glob("*/schedstat"))

    before = cpu_ns()
    time.sleep(IDLE_SECONDS)
    return 100 * (cpu_ns() - before) / 1e9 / IDLE_SECONDS


def key_ms(key):
    """The time until a key changes the screen below its header, which the clock also changes."""
    def body():
        return screen().splitlines()[8:]

    before, start = body(), time.perf_counter()
    tmux("send-keys", key)
    wait_until(lambda: body() != before, f"an answer to {key}")
    return 1000 * (time.perf_counter() - start)


def bench_dashboard(options):
    """The dashboard, idle and with 100,000 stacks"""
    with running([SCALE, "mappings", 100, "wait"]) as target:
        with terminal([MEMWATCH, "-p", target.pid], "scale") as pid:
            yield Figure("Dashboard on an idle process: share of a core", idle_percent(pid), "%",
                         f"over {IDLE_SECONDS} s", at_most=2)
        target.terminate()
    with terminal(traced([SCALE, "stacks", 100_000, "wait"], "--top", "--heap"), "hold_block") as pid:
        yield Figure("Dashboard with 100,000 stacks, idle: share of a core", idle_percent(pid), "%",
                     f"over {IDLE_SECONDS} s", at_most=2)
        delays = [key_ms("Tab") for _ in range(options.rounds)]
        yield Figure("Dashboard with 100,000 stacks: answer to a key", max(delays), "ms",
                     f"the worst round, tmux included; the best {min(delays):.0f} ms")
