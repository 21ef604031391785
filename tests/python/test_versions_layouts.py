"""The fixed offsets of each version against its own headers, and so against its compiler's."""
import pytest
from harness import SOURCE, need, run, runtime

# A field of struct mw_python_layout; the minor versions that have it; what it should be.
FIELDS = """
runtime.finalizing    9 12  offsetof(_PyRuntimeState, _finalizing)
runtime.interpreters  9 12  offsetof(_PyRuntimeState, interpreters.head)
interpreter.next      9 12  offsetof(PyInterpreterState, next)
interpreter.threads   9 10  offsetof(PyInterpreterState, tstate_head)
interpreter.threads  11 12  offsetof(PyInterpreterState, threads.head)
thread.next           9 14  offsetof(PyThreadState, next)
thread.thread_id      9 14  offsetof(PyThreadState, thread_id)
thread.frame          9 10  offsetof(PyThreadState, frame)
thread.frame         13 14  offsetof(PyThreadState, current_frame)
thread.cframe        10 12  offsetof(PyThreadState, cframe)
thread.root_cframe   10 12  offsetof(PyThreadState, root_cframe)
cframe.previous      10 10  offsetof(CFrame, previous)
cframe.previous      11 12  offsetof(_PyCFrame, previous)
cframe.frame         11 12  offsetof(_PyCFrame, current_frame)
frame.code            9 10  offsetof(PyFrameObject, f_code)
frame.code           11 12  offsetof(_PyInterpreterFrame, f_code)
frame.code           13 14  offsetof(_PyInterpreterFrame, f_executable)
frame.previous        9 10  offsetof(PyFrameObject, f_back)
frame.previous       11 14  offsetof(_PyInterpreterFrame, previous)
frame.position        9 10  offsetof(PyFrameObject, f_lasti)
frame.position       11 12  offsetof(_PyInterpreterFrame, prev_instr)
frame.position       13 14  offsetof(_PyInterpreterFrame, instr_ptr)
frame.owner          11 14  offsetof(_PyInterpreterFrame, owner)
frame.is_entry       11 11  offsetof(_PyInterpreterFrame, is_entry)
frame.bytes           9 10  offsetof(PyFrameObject, f_iblock)
frame.bytes          11 14  offsetof(_PyInterpreterFrame, localsplus)
code.file             9 14  offsetof(PyCodeObject, co_filename)
code.name             9 10  offsetof(PyCodeObject, co_name)
code.name            11 14  offsetof(PyCodeObject, co_qualname)
code.lines            9  9  offsetof(PyCodeObject, co_lnotab)
code.lines           10 14  offsetof(PyCodeObject, co_linetable)
code.first_line       9 14  offsetof(PyCodeObject, co_firstlineno)
code.first_traceable 11 14  offsetof(PyCodeObject, _co_firsttraceable)
code.version         12 14  offsetof(PyCodeObject, co_version)
code.bytes            9 10  sizeof(PyCodeObject)
code.bytes           11 14  offsetof(PyCodeObject, co_code_adaptive)
object.type           9 14  offsetof(PyObject, ob_type)
object.size           9 14  offsetof(PyVarObject, ob_size)
object.size           9 14  offsetof(PyASCIIObject, length)
object.bytes_data     9 14  offsetof(PyBytesObject, ob_sval)
type.name             9 14  offsetof(PyTypeObject, tp_name)
type.basic_size       9 14  offsetof(PyTypeObject, tp_basicsize)
type.dealloc          9 14  offsetof(PyTypeObject, tp_dealloc)
string.state          9 14  offsetof(PyASCIIObject, state)
string.kind_shift     9 14  __builtin_ctz(*(unsigned *)&narrow.state)
string.ascii_data     9 14  sizeof(PyASCIIObject)
string.compact_data   9 14  sizeof(PyCompactUnicodeObject)
"""
THREADED_FIELDS = """
frame.tlbc_index     14 14  offsetof(_PyInterpreterFrame, tlbc_index)
code.tlbc            14 14  offsetof(PyCodeObject, co_tlbc)
"""
PROGRAM = """
#define Py_BUILD_CORE 1
#include <Python.h>
#include <frameobject.h>
#include <internal/pycore_runtime.h>
#include <internal/pycore_interp.h>
#if PY_MINOR_VERSION >= 14
#include <internal/pycore_interpframe_structs.h>
#elif PY_MINOR_VERSION >= 11
#include <internal/pycore_frame.h>
#endif
#include "runtimes/python/layouts.c"
#define SHOW(field, value) printf(#field " %%d %%d\\n", (int)layout->field, (int)(value));
int main(void)
{
	const struct mw_python_layout *layout = mw_python_layout_of(PY_MINOR_VERSION, %d);
	PyASCIIObject narrow = { .state.kind = 1 };
	%s
}
"""


@pytest.mark.parametrize("version", ["3.9", "3.10", "3.11", "3.12", "3.13", "3.13t", "3.14", "3.14t"])
def test_offsets_are_those_of_the_headers(version, tmp_path):
    headers = runtime(f"python{version}", "python3").parent.parent / "include" / f"python{version}"
    threaded, minor = version.endswith("t"), int(version.rstrip("t").split(".")[1])
    rows = [line.split(maxsplit=3) for line in (FIELDS + THREADED_FIELDS * threaded).split("\n") if line]
    shown = [f"SHOW({field}, {value})" for field, first, last, value in rows
             if int(first) <= minor <= int(last)]
    built = run(need("gcc"), "-w", "-DNDEBUG", f"-I{SOURCE / 'src'}", f"-I{headers}",
                f"-I{headers}/internal", f"-I{headers}/internal/mimalloc", "-o", tmp_path / "offsets",
                "-x", "c", "-", input=PROGRAM % (threaded, "\n".join(shown)))
    assert built.returncode == 0, built.stderr
    lines = [line.split() for line in run(tmp_path / "offsets").stdout.splitlines()]
    assert len(lines) == len(shown)
    assert [line for line in lines if line[1] != line[2]] == []
