"""Where a script's row starts, on stacks that are written out in a JSON report."""
import json

import pytest

from harness import MIB, memwatch, trace

PYTHON = "/opt/env/bin/python3.12"
PACKAGES = "/opt/env/lib/python3.12/site-packages"
STANDARD = "/opt/env/lib/python3.12"
JVM = "/opt/jdk/lib/server/libjvm.so"
NODE = "/opt/node/bin/node"


def native(function, module, **more):
    return {"function": function, "module": module, "offset": 4096, **more}


def script(language, module):
    return lambda function, file, line: {"function": function, "file": file, "line": line,
                                         "module": module, "language": language}


python, java, javascript = script("python", PYTHON), script("java", JVM), script("javascript", NODE)
MALLOC = native("malloc", "/lib/x86_64-linux-gnu/libc.so.6")
LOOP = native("_PyEval_EvalFrameDefault", PYTHON)
MAIN = python("<module>", "/srv/job.py", 30)
IMPORT = python("_find_and_load", "<frozen importlib._bootstrap>", 1360)
PYTEST = [python("pytest_pyfunc_call", f"{PACKAGES}/_pytest/python.py", 159),
          python("<module>", "/opt/env/bin/pytest", 8)]

ROWS = {
    "enrich job.py:9 (DataFrame.merge) < <module>": [
        native(None, f"{PACKAGES}/numpy/core/_multiarray_umath.so"), LOOP,
        python("take", f"{PACKAGES}/pandas/core/take.py", 158),
        python("DataFrame.merge", f"{PACKAGES}/pandas/core/frame.py", 10093),
        python("deprecated.<locals>.wrapper", f"{PACKAGES}/pandas/util/_decorators.py", 331),
        python("enrich", "/srv/job.py", 9), MAIN, LOOP],
    "scale job.py:4 (numpy) < <module>": [
        native(None, f"{PACKAGES}/numpy/core/_multiarray_umath.so"), python("scale", "/srv/job.py", 4), MAIN],
    "load job.py:5 (json.loads) < <module>": [
        python("loads", f"{STANDARD}/json/__init__.py", 346), python("load", "/srv/job.py", 5), MAIN],
    "<module> job.py:30 (import pandas)": [
        python("<module>", f"{PACKAGES}/pandas/io/api.py", 6), IMPORT,
        python("<module>", f"{PACKAGES}/pandas/__init__.py", 48), IMPORT, MAIN],
    # These are functions of the C library too.
    "free job.py:2 < clone < <module>": [
        LOOP, python("free", "/srv/job.py", 2), python("clone", "/srv/job.py", 7), MAIN],
    "make job.py:12 < <module>": [python("__init__", "<string>", 3), python("make", "/srv/job.py", 12), MAIN],
    "keep <string>:2 < <module>": [python("keep", "<string>", 2), python("<module>", "<string>", 3)],
    "create shop/__init__.py:3 < <module>": [python("create", "/srv/shop/__init__.py", 3), MAIN],
    "parse tree.py:8 (numpy.zeros) < main": [
        python("zeros", f"{PACKAGES}/numpy/x.py", 1), python("parse", f"{PACKAGES}/tool/tree.py", 8),
        python("main", f"{PACKAGES}/tool/cli.py", 2), python("<module>", "/opt/env/bin/tool", 8)],
    "hoard ext.c:10 < call job.py:6 < <module>": [
        native("hoard", "/srv/ext.so", file="/srv/ext.c", line=10), LOOP, python("call", "/srv/job.py", 6), MAIN],
    "fill cache.py:3 < ... < test_warm": [
        python("fill", "/srv/cache.py", 3), python("get", "/srv/cache.py", 9), python("load", "/srv/cache.py", 15),
        python("TestCache.test_warm", "/srv/tests/test_cache.py", 21), *PYTEST],
    "test_warm test_cache.py:21": [python("test_warm", "/srv/tests/test_cache.py", 21), *PYTEST],
    "shop.Pool.grow Pool.java:7 (ByteBuffer.allocateDirect) < ...": [
        native("Unsafe_AllocateMemory0", JVM), java("java.nio.DirectByteBuffer.<init>", "DirectByteBuffer.java", 125),
        java("java.nio.ByteBuffer.allocateDirect", "ByteBuffer.java", 332), java("shop.Pool.grow", "Pool.java", 7),
        native(None, None), java("shop.Main.main", "Main.java", 3), native("JavaMain", "/opt/jdk/lib/libjli.so")],
    "keep app.js (buffer.alloc) < tick": [
        native("node::Allocate()", NODE), javascript("alloc", "node:buffer", 388), javascript("keep", "/srv/app.js", None),
        javascript("next", "/srv/node_modules/router/index.js", 5), javascript("tick", "/srv/app.js", 9),
        javascript("listOnTimeout", "node:internal/timers", 581)],
}


@pytest.fixture(scope="module")
def empty_report():
    return trace("--heap", "--", "true")[0]


@pytest.mark.parametrize("title", ROWS)
def test_title(empty_report, tmp_path, title):
    figures = {"peak": 8 * MIB, "end": 8 * MIB, "total": 8 * MIB, "count": 1}
    site = {"metric": "heap", "stack": [MALLOC, *ROWS[title]], **figures}
    path = tmp_path / "report.json"
    path.write_text(json.dumps({**empty_report, "totals": {"heap": figures}, "sites": [site]}))
    done = memwatch("report", path)
    assert done.returncode == 0, done.stderr
    assert any(line.endswith("  " + title) for line in done.stdout.splitlines()), done.stdout
