"""Obeys one word a line, and answers each with `done NUMBER`."""
import ctypes
import mmap
import os
import sys
import tracemalloc
import zlib

import objects
import oracle

DEALLOC_OFFSET = 32  # In a type, beyond the header of every object.
kept = []


def tables():
    """A checksum of the pointers that memwatch may change."""
    words = (ctypes.c_void_p * 5)()
    dealloc = id(type(tables.__code__)) + object.__basicsize__ + DEALLOC_OFFSET
    checksum = zlib.crc32(ctypes.string_at(dealloc, 8))
    for domain in range(3):
        ctypes.pythonapi.PyMem_GetAllocator(domain, words)
        checksum = zlib.crc32(words, checksum)
    return checksum


def pause():
    """Makes syscalls, at each of which a tracer would stop it."""
    for _ in range(20):
        os.getppid()


def fill():
    kept.append(objects.fill())


def drop():
    kept.clear()


def hold():
    oracle.hold()


def start_tracemalloc():
    tracemalloc.start()


def stop_tracemalloc():
    tracemalloc.stop()


def remember():
    """Touches pages that it had mapped before."""
    for offset in range(0, len(untouched), 1024):
        untouched[offset] = 1


untouched = mmap.mmap(-1, 32 << 20, flags=mmap.MAP_PRIVATE)
print("done 0", flush=True)
for word in sys.stdin:
    print("done", globals()[word.strip()]() or 0, flush=True)
