"""Holds objects of many kinds. With "tracemalloc", prints how many bytes each line holds."""
import os
import sys

COUNT = 20000


class Point:
    __slots__ = ("x", "y")


def grown(length):
    """Crosses from the small blocks to the large ones and back."""
    buffer = bytearray(8)
    for _ in range(length // 100):
        buffer += b"0123456789" * 10
    if length % 3 == 0:
        del buffer[20:]
    return buffer


def fill():
    texts = [str(number) * 3 for number in range(COUNT)]
    points = [Point() for _ in range(COUNT)]
    zeros = [bytes(100 + number % 2 * 900) for number in range(COUNT // 4)]
    tables = [{"id": number, "rank": -number} for number in range(COUNT)]
    buffers = [grown(length) for length in range(1500)]
    dropped = [str(number) * 9 for number in range(COUNT)]
    del dropped[COUNT // 4:]
    return texts, points, zeros, tables, buffers, dropped


if __name__ == "__main__":
    if "tracemalloc" in sys.argv:
        import tracemalloc
        tracemalloc.start()
    held = fill()
    if "tracemalloc" in sys.argv:
        for line in tracemalloc.take_snapshot().statistics("lineno"):
            if line.traceback[0].filename == __file__:
                print(line.traceback[0].lineno, line.size, flush=True)
    os._exit(0)
