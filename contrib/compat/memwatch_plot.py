"""Draws live bytes against the call's number as a PNG, with nothing but the standard library."""
import itertools
import struct
import zlib

Colour = bytes

WIDTH, HEIGHT = 1000, 600
LEFT, RIGHT, TOP, BOTTOM = 130, 940, 80, 530
WHITE, GRID, INK = b"\xff\xff\xff", b"\xe2\xe2\xe2", b"\x20\x20\x20"
# Told apart with any kind of colour vision.
COLOURS = [bytes.fromhex(code) for code in "202020 0072b2 e69f00 009e73 cc79a7 56b4e9".split()]
MOST_POINTS = 4 * WIDTH
MOST_TICKS = 6
SCALE, GLYPH_WIDTH, GLYPH_HEIGHT = 2, 5, 7
ADVANCE = (GLYPH_WIDTH + 1) * SCALE
# A byte for each row, from the top; its low five bits are the dots.
GLYPHS = {
    "0": "0e11111111110e", "1": "040c040404040e", "2": "0e11010204081f", "3": "1e01010e01011e",
    "4": "02060a121f0202", "5": "1f101e0101110e", "6": "0608101e11110e", "7": "1f010204080808",
    "8": "0e11110e11110e", "9": "0e11110f01020c", ".": "00000000000c0c", " ": "00000000000000",
    "B": "1e11111e11111e", "a": "00000e010f110f", "b": "10101e1111111e", "c": "00000e1010110e",
    "d": "01010f1111110f", "e": "00000e111f100e", "i": "04000c0404040e", "k": "10101214181412",
    "l": "0c04040404040e", "m": "00001a15151515", "n": "00001619111111", "o": "00000e1111110e",
    "q": "00000f110f0101", "r": "00001619101010", "s": "00000f100e011e", "t": "08081c08080906",
    "u": "0000111111130d", "v": "00001111110a04",
}


class Curve:
    """A level over time, kept as [least, most, last] for each of a bounded number of spans."""

    def __init__(self, label: str) -> None:
        self.label = label
        self.level = 0
        self.span = 1
        self.points: dict[int, list[int]] = {}

    def move(self, time: int, change: int) -> None:
        self.level += change
        while time // self.span >= MOST_POINTS:
            self.span *= 2
            points, self.points = self.points, {}
            for index, point in points.items():
                self._note(index // 2, *point)
        self._note(time // self.span, self.level, self.level, self.level)

    def _note(self, index: int, least: int, most: int, last: int) -> None:
        point = self.points.setdefault(index, [least, most, last])
        point[:] = min(point[0], least), max(point[1], most), last


class Canvas:
    def __init__(self) -> None:
        self.rows = [bytearray(WHITE * WIDTH) for _ in range(HEIGHT)]

    def fill(self, left: int, top: int, right: int, bottom: int, colour: Colour) -> None:
        """Both corners are inside."""
        left, right = max(left, 0), min(right, WIDTH - 1)
        for row in self.rows[top:bottom + 1]:
            row[3 * left:3 * (right + 1)] = colour * (right + 1 - left)

    def text(self, left: int, top: int, text: str, anchor: float = 0) -> None:
        """anchor is the share of the text that lies before `left`."""
        left -= round(anchor * len(text) * ADVANCE)
        dots = itertools.product(range(len(text)), range(GLYPH_HEIGHT), range(GLYPH_WIDTH))
        for index, row, column in dots:
            x, y = left + index * ADVANCE + column * SCALE, top + row * SCALE
            if bytes.fromhex(GLYPHS[text[index]])[row] >> (GLYPH_WIDTH - 1 - column) & 1 and x < WIDTH:
                self.fill(x, y, x + SCALE - 1, y + SCALE - 1, INK)

    def png(self) -> bytes:
        def chunk(body: bytes) -> bytes:
            return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))

        pixels = b"".join(b"\0" + row for row in self.rows)
        header = struct.pack(">2I5B", WIDTH, HEIGHT, 8, 2, 0, 0, 0)  # 8 bits of each of RGB.
        return (b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR" + header)
                + chunk(b"IDAT" + zlib.compress(pixels)) + chunk(b"IEND"))


def ticks(most: int) -> range:
    """Round numbers from 0 to at least `most`."""
    steps = (digit * 10**power for power in itertools.count() for digit in (1, 2, 5))
    step = next(step for step in steps if step * MOST_TICKS >= most)
    return range(0, max(most, 1) + step, step)


def draw_axes(canvas: Canvas, times: range, levels: range) -> None:
    for time in times:
        x = LEFT + (RIGHT - LEFT) * time // times[-1]
        canvas.fill(x, TOP, x, BOTTOM, GRID if time else INK)
        canvas.text(x, BOTTOM + ADVANCE, str(time), anchor=0.5)
    for level in levels:
        y = BOTTOM - (BOTTOM - TOP) * level // levels[-1]
        canvas.fill(LEFT, y, RIGHT, y, GRID if level else INK)
        canvas.text(LEFT - ADVANCE, y - GLYPH_HEIGHT, f"{level / 1000:f}".rstrip("0").rstrip("."), 1)
    canvas.text((LEFT + RIGHT) // 2, BOTTOM + 3 * ADVANCE, "call number", anchor=0.5)
    canvas.text(ADVANCE, TOP - 3 * ADVANCE + 4, "live requested kB")


def draw_curve(canvas: Canvas, curve: Curve, colour: Colour, times: range, levels: range, end: int) -> None:
    def y_of(level: int) -> int:
        return BOTTOM - (BOTTOM - TOP) * level // levels[-1]

    x, y = LEFT, BOTTOM
    points = [(index * curve.span, point) for index, point in curve.points.items()]
    for time, (least, most, last) in [*points, (end, [curve.level] * 3)]:
        next_x = LEFT + (RIGHT - LEFT) * time // times[-1]
        canvas.fill(x, y - 1, next_x, y, colour)
        canvas.fill(next_x, min(y, y_of(most)) - 1, next_x + 1, max(y, y_of(least)), colour)
        x, y = next_x, y_of(last)


def write(path: str, curves: list[Curve], end: int) -> None:
    canvas = Canvas()
    times = ticks(end)
    levels = ticks(max((point[1] for curve in curves for point in curve.points.values()), default=0))
    draw_axes(canvas, times, levels)
    left = LEFT
    for curve, colour in zip(curves, COLOURS):
        draw_curve(canvas, curve, colour, times, levels, max(end, 0))
        canvas.fill(left, ADVANCE + 5, left + 2 * ADVANCE - 6, ADVANCE + 9, colour)
        canvas.text(left + 2 * ADVANCE, ADVANCE, curve.label)
        left += (len(curve.label) + 4) * ADVANCE
    with open(path, "wb") as out:
        out.write(canvas.png())
