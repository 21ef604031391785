"""Allocates, and prints the interpreter's own account of the stack: a line of JSON for each call."""
import json
import mmap
import os
import sys

SIZE = 1 << 18
kept = []


def say(kind):
    frame, stack = sys._getframe(1), []
    while frame:
        code = frame.f_code
        stack.append([getattr(code, "co_qualname", code.co_name), code.co_filename, frame.f_lineno])
        frame = frame.f_back
    os.write(1, json.dumps([kind, stack]).encode() + b"\n")


def hold_mapping():
    kept.append((mmap.mmap(-1, SIZE, flags=mmap.MAP_PRIVATE), say("mapped")))


def hold_block():
    kept.append((bytearray(SIZE), say("heap")))


def hold(*_):
    hold_mapping()
    hold_block()
    return 0
