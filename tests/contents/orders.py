"""Fills the variables of stock.py and a thread's local, and says what the interpreter knows."""
import gc
import sys
import threading

import stock
from stock import shelf

COUNT = 5000


class Order:
    pass


class Knot:
    pass


def pack(filled):
    backlog = [Order() for _ in range(COUNT)]
    filled.set()
    threading.Event().wait()
    return backlog


def main():
    gc.disable()
    for number in range(COUNT):
        shelf.items[number] = stock.Item(number, shelf)
        stock.watched.add(shelf.items[number])
        shelf.recent.append(stock.Tag())
        stock.Shelf.labels.append(float(number))
        knot = Knot()
        knot.itself = knot
    del knot
    stock.scans.extend(bytes(100_000) for _ in range(20))
    filled = threading.Event()
    threading.Thread(target=pack, args=(filled,), daemon=True).start()
    filled.wait()
    print("count", COUNT)
    print("codes", sum(sys.getsizeof(item.code) for item in shelf.items.values()))
    print("scans", sys.getsizeof(stock.scans) + sum(map(sys.getsizeof, stock.scans)))
    print("tag", sys.getsizeof(stock.Tag()))
    print("ready 1", flush=True)
    sys.stdin.read()


main()
