"""What the compatibility scripts share: they run the memwatch on PATH and read what it writes."""
import contextlib
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
from typing import Any, Callable, Collection, Iterator, NoReturn

Json = dict[str, Any]
Event = dict[str, str]

NAME = os.path.basename(sys.argv[0])
ESCAPE = re.compile(rb"\\x([0-9a-f]{2})")


def fail(message: str, status: int = 2) -> NoReturn:
    print(f"{NAME}: {message}", file=sys.stderr)
    sys.exit(status)


def _command(path: str, options: Collection[str]) -> list[str]:
    program = shutil.which("memwatch") or fail("memwatch is not on PATH; install it, or add it")
    return [program, "report", *options, "--", path]


def report(path: str, source: str, *options: str) -> Json:
    """The JSON report on a file of that source. If there is none, memwatch has said why."""
    command = _command(path, ["--format=json", "--by=stack", *options])
    done = subprocess.run(command, stdout=subprocess.PIPE, check=False)
    if done.returncode:
        sys.exit(2)
    figures: Json = json.loads(done.stdout)
    if figures["source"] != source and any(total["peak"] for total in figures["totals"].values()):
        fail(f"{path} is from {figures['source']}, not from {source}")
    return figures


def events(path: str, *options: str) -> Iterator[Event]:
    """The rows of --log, by the names of their columns."""
    command = _command(path, ["--log=/dev/stdout", f"--output={os.devnull}", *options])
    with subprocess.Popen(command, stdout=subprocess.PIPE, encoding="utf-8") as process:
        assert process.stdout
        columns = process.stdout.readline().rstrip("\n").split("\t")
        for row in process.stdout:
            yield dict(zip(columns, row.rstrip("\n").split("\t")))
    if process.returncode:
        sys.exit(2)


def unescape(cell: str) -> str:
    """A cell of --log as JSON has it: only the bytes that are not UTF-8 stay escaped."""
    raw = ESCAPE.sub(lambda match: bytes([int(match[1], 16)]), cell.encode())
    return raw.decode(errors="backslashreplace")


def pass_on_warnings(figures: Json, unwanted: Collection[str] = ()) -> None:
    for warning in figures["warnings"]:
        if warning["kind"] not in unwanted:
            print(f"{NAME}: warning: {warning['text']}", file=sys.stderr)


@contextlib.contextmanager
def rereadable(path: str) -> Iterator[str]:
    """The path itself, or that of a copy if it is a pipe."""
    if path != "-" and os.path.isfile(path) and not path.startswith("/dev/"):
        yield path
        return
    with open(sys.stdin.fileno() if path == "-" else path, "rb") as source:
        if source.seekable() and not os.path.isfile(source.fileno()):
            yield path  # A device, which may never end: memwatch judges it.
            return
        with tempfile.NamedTemporaryFile(prefix=f"{NAME}-") as copy:
            shutil.copyfileobj(source, copy)
            copy.flush()
            yield copy.name


def run(main: Callable[[], None]) -> None:
    """Runs a script the way a filter behaves: no traceback for a closed pipe, a key or a file."""
    sys.stdout = open(sys.stdout.fileno(), "w", encoding="utf-8", closefd=False)
    try:
        main()
        sys.stdout.flush()
    except BrokenPipeError:
        os._exit(128 + signal.SIGPIPE)
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)
    except OSError as error:
        fail(f"{error.filename}: {error.strerror}" if error.filename else str(error))
