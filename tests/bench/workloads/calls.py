"""Many calls of small functions, some 30 frames deep, with about 8.6 million allocations."""
DEPTH = 24
ROUNDS = 12000
BATCH = 100


class Pair:
    def __init__(self, first, second):
        self.first = first
        self.second = second


def add(left, right):
    return left + right


def label(number):
    return [number, str(number)]


def make_pair(number):
    return Pair(label(number), add(number, 1000))


def pairs(count):
    for number in range(count):
        yield make_pair(number)


def select(count):
    kept = []
    for pair in pairs(count):
        kept.append(pair if add(pair.second, 1) % 50 == 0 else None)
    return bytes(1000), len(kept)


def descend(depth):
    return descend(depth - 1) if depth else select(BATCH)


def even():
    return descend(DEPTH)


def odd():
    return descend(DEPTH)


for turn in range(ROUNDS):
    (odd if turn % 2 else even)()
