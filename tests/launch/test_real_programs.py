"""Programs that we did not write, as an ordinary user, each against the kernel's own figures."""
import os
import re
import signal

import pytest
from harness import (MIB, ORDINARY, PATIENCE, PIPES, RSS_LAG, functions, held, load, near, need,
                     proc_status, run, sites, wait_until)

# Each holds 100 MiB, says so, and waits for the end of its input.
PYTHON = "import sys; x = bytearray(b'x') * (100 << 20); print('ready', flush=True); sys.stdin.read()"
NODE = "const x = Buffer.alloc(100 << 20, 1); console.log('ready'); process.stdin.resume()"
AWK = ("BEGIN { s = sprintf(\"%1024s\", 1); for (i = 0; i < 100000; i++) a[i] = s i;"
       " print \"ready\"; fflush(); getline }")
JAVA = """public class Hold { static byte[] x;
  public static void main(String[] args) throws Exception {
    x = new byte[100 << 20]; java.util.Arrays.fill(x, (byte) 1);
    System.out.println("ready"); System.in.read(); } }"""
GO = """package main
import "os"
var held []byte
//go:noinline
func hold() { held = make([]byte, 100<<20); for i := range held { held[i] = 1 } }
func main() { hold(); os.Stdout.WriteString("ready\\n"); os.Stdin.Read(held) }"""


def java(folder):
    (folder / "Hold.java").write_text(JAVA)
    run(need("javac"), "Hold.java", cwd=folder, check=True)
    return [need("java"), "-Xmx256m", "-XX:-UsePerfData", "-cp", folder, "Hold"]


def go(folder):
    (folder / "hold.go").write_text(GO)
    run(need("go"), "build", "hold.go", cwd=folder, check=True,
        env={**os.environ, "GOFLAGS": "", "GOPROXY": "off"})
    return [folder / "hold"]


PROGRAMS = {
    "python3": (lambda _: [need("python3"), "-c", PYTHON], r"python3"),
    "node": (lambda _: [need("node"), "-e", NODE], r"node"),
    "busybox": (lambda _: [need("busybox"), "awk", AWK], r"busybox"),
    "java": (java, r"libjvm"),
    "go": (go, r"main\.hold"),
}


def kernel_bytes(pid, key):
    return int(proc_status(pid)[key].split()[0]) * 1024


@pytest.mark.parametrize("user", [{}, ORDINARY], ids=["self", "ordinary"])
@pytest.mark.parametrize("name", PROGRAMS)
def test_figures_and_holder(name, user, public, spawn):
    make, holder = PROGRAMS[name]
    command = make(public)
    if user and run("test", "-x", command[0], **user).returncode:
        pytest.skip(f"{command[0]} is out of an ordinary user's reach")
    watcher = spawn([public / "memwatch", "-o", public / "r.json", "--", "sh", "-c", 'echo $$; exec "$@"',
                     "sh", *command], cwd=public, **PIPES, **user)
    pid = int(watcher.stdout.readline())
    assert watcher.stdout.readline() == "ready\n"
    # Stopped, it cannot change between the kernel's answer and its end.
    os.kill(pid, signal.SIGSTOP)
    os.waitpid(watcher.pid, os.WUNTRACED)
    wait_until(lambda: all(proc_status(pid, tid)["State"][0] == "t" for tid in os.listdir(f"/proc/{pid}/task")),
               "its threads to stop")
    kernel = {key: kernel_bytes(pid, key) for key in ("VmPeak", "VmSize", "VmHWM")}
    os.kill(pid, signal.SIGKILL)
    assert watcher.wait(PATIENCE) == 137

    report = load(public / "r.json")
    own = report["processes"][0]["totals"]
    assert (own["mapped"]["peak"], own["mapped"]["end"]) == (kernel["VmPeak"], kernel["VmSize"])
    assert own["rss"]["peak"] == near(kernel["VmHWM"])
    assert not sites(report, "mapped", "[unexplained]")
    assert abs(held(report, "rss", "[unexplained]")) < 0.02 * kernel["VmHWM"] + RSS_LAG
    named = [site for site in sites(report, "rss") if len(site["stack"]) > 1 and re.search(
        holder, " ".join(functions(site) + [frame["module"] or "" for frame in site["stack"]]))]
    assert sum(site["peak"] for site in named) > 90 * MIB
