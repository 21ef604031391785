"""second_interpreter.py LIBRARY HOME: each code object of that Python takes the address of the last."""
import ctypes
import os
import sys

SCRIPT = b"""
import _thread
kept, done = [], _thread.allocate_lock()
def run():
    for number in range(10):
        scope = {"kept": kept}
        exec(f"def step{number}(): kept.append(bytes(40 << 20))\\nstep{number}()", scope)
        scope.clear()
    done.release()
done.acquire()
_thread.start_new_thread(run, ())
done.acquire()
"""

os.environ["PYTHONHOME"] = sys.argv[2]
second = ctypes.CDLL(sys.argv[1], mode=os.RTLD_DEEPBIND)
second.Py_InitializeEx(0)
os._exit(second.PyRun_SimpleString(SCRIPT))
