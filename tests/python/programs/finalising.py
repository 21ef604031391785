"""Ends while other threads allocate without the GIL, and while destructors run."""
import sys
import threading
import zlib


def squeeze(running):
    data = bytes(1 << 16)
    while True:
        zlib.compress(data)
        running.set()


class Last:
    size = 3 << 20

    def __del__(self):
        self.block = b"x" * self.size


for _ in range(3):
    event = threading.Event()
    threading.Thread(target=squeeze, args=(event,), daemon=True).start()
    event.wait()
sys.last = Last()
