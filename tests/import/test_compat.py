"""contrib/compat: the old tools' outputs, without their faults."""
import os
import struct
import sys
import zlib

import pytest

import harness
from samples import (BREAK, COMPILE, NEW_ARRAY, PAGE, RW, THREAD, at, brk, clone, dump, execve, log, mmap,
                     munmap, trace, trace_text, write)

EXITED = "+++ exited with 0 +++"
FIXED = "MAP_PRIVATE|MAP_FIXED"
MREMAP = f"mremap({at(0)}, 4096, 12288, MREMAP_MAYMOVE) = {at(8)}"


@pytest.fixture
def script(tmp_path):
    def run(name, *args, status=0, path=harness.BUILD, **options):
        done = harness.run(sys.executable, harness.SOURCE / "contrib/compat" / name, *args, cwd=tmp_path,
                           env={**os.environ, "PATH": str(path)}, **options)
        assert done.returncode == status and "Traceback" not in done.stderr, done.stderr
        return done

    return run


@pytest.fixture
def on_file(script, tmp_path):
    def run(name, content, *args, **options):
        return script(name, *args, write(tmp_path / "input", content).name, **options)

    return run


def test_memwatch_must_be_on_path(on_file, tmp_path):
    assert "not on PATH" in on_file("memdump", dump(), status=2, path=tmp_path).stderr


@pytest.mark.parametrize("name", ["parse_strace", "chattyparser", "memdump"])
def test_a_wrong_file_is_refused(script, on_file, name):
    assert "No such file" in script(name, "absent", status=2).stderr
    assert "zeros" in script(name, "/dev/zero", status=2).stderr
    assert "is from" in on_file(name, log(mmap(0, 1)) if name == "memdump" else dump(), status=2).stderr


def test_allocgrind_echoes_and_folds_root_first(script, tmp_path):
    frames = [" > /lib/libc.so.6(mmap+0x17) [0x1019]", " > /bin/a(main+0x9) [0x11]"]
    text = log((71234, "06:17:20.876682 " + mmap(0, 1)), *frames, (71234, "06:17:20.876683 " + munmap(0, 1)),
               (71234, "06:17:20.876684 " + mmap(0, 1)), *frames, (71234, "06:17:20.876685 " + mmap(8, 1)))
    assert script("allocgrind", input=text).stdout == text + "total: 8.0 kB\n"
    assert (tmp_path / "out.stacks").read_text() == (
        "71234;/bin/a(main+0x9) [0x11];/lib/libc.so.6(mmap+0x17) [0x1019] 8192\n71234; 4096\n")


@pytest.mark.parametrize("lines, pages", [
    pytest.param([(71234, mmap(0, 1)), (71234, f"mmap(NULL, 1, {RW}, 0, -1, 0) = -1 ENOMEM (No)")], 1, id="failed"),
    pytest.param([(71234, "close(3) = 0"), (71234, mmap(0, 1))], 1, id="other syscall"),
    pytest.param([(7, mmap(0, 1))], 1, id="short id and last call"),
    pytest.param([(7, clone(8, THREAD)), (7, mmap(0, 2)), (8, mmap(8, 2)), (8, munmap(0, 2))], 4, id="threads"),
    pytest.param([(7, mmap(0, 3)), (7, munmap(0, 3)), (8, brk()), (8, brk(2 * PAGE))], 3, id="two peaks"),
    pytest.param([(7, mmap(0, 4)), (7, mmap(1, 2, RW, FIXED))], 4, id="fixed"),
    pytest.param([(7, mmap(0, 2)), (7, munmap(9, 2)), (7, mmap(4, 1))], 3, id="unmapped"),
    pytest.param([(7, mmap(0, 0.25))], 1, id="rounding"),
    pytest.param([(7, brk()), (7, brk(PAGE)), (7, brk(base=2 * BREAK)), (7, brk(2 * PAGE, 2 * BREAK))], 2, id="exec")])
def test_allocgrind_faults(script, lines, pages):
    assert script("allocgrind", input=log(*lines)).stdout.endswith(f"\ntotal: {pages * 4}.0 kB\n")


@pytest.mark.parametrize("page, added", [(0, 4), (20, 1)])
def test_allocgrind_counts_mremap_of_known_ranges_only(script, tmp_path, page, added):
    script("allocgrind", input=log((7, mmap(page, 1)), (7, MREMAP), (7, brk())))
    assert (tmp_path / "out.stacks").read_text() == f"7; {added * PAGE}\n"


def test_parse_strace_rows(on_file):
    text = log((1234567, brk()), (1234567, brk(135168)), (1234567, mmap(0, 253)), (1234567, munmap(0, 253)),
               (8, mmap(0, 1)), (8, mmap(8, 300, "PROT_READ")))
    assert on_file("parse_strace", text, "--current", "--verbose").stdout == (
        "cur_1234567: heap     135168   (132k) mmap          0     (0 ) vm     135168   (132k)\n"
        "max_1234567: heap     135168   (132k) mmap    1036288 (0.988M) vm    1171456  (1.12M)\n"
        "     cur_8: heap          0     (0 ) mmap       4096     (4k) vm       4096     (4k)\n"
        "     max_8: heap          0     (0 ) mmap       4096     (4k) vm       4096     (4k)\n"
        "   current: heap     135168   (132k) mmap       4096     (4k) vm     139264   (136k)\n"
        "       max: heap     135168   (132k) mmap    1036288 (0.988M) vm    1171456  (1.12M)\n")
    assert f" mmap {301 * PAGE:10} " in on_file("parse_strace", text, "--all").stdout


def row_pages(line):
    words = line.replace("(0 )", "()").split()
    return tuple(int(words[index]) / PAGE for index in (2, 5, 8))


@pytest.mark.parametrize("lines, current, most", [
    pytest.param([mmap(0, 1), MREMAP], (0, 3, 3), (0, 3, 3), id="mremap"),
    pytest.param([mmap(0, 4), munmap(1, 1), munmap(0, 1), munmap(3, 1)], (0, 1, 1), (0, 4, 4), id="partial"),
    pytest.param([mmap(0, 4), mmap(1, 1.5, RW, FIXED), mmap(8, 0.5)], (0, 5, 5), (0, 5, 5), id="fixed, rounding"),
    pytest.param([mmap(0, 4, "PROT_NONE"), f"mprotect({at(0)}, 4096, {RW}) = 0"], (0, 1, 1), (0, 1, 1), id="mprotect"),
    pytest.param([mmap(0, 4), execve(), brk(), brk(PAGE)], (1, 0, 1), (1, 4, 4), id="exec"),
    pytest.param([(7, mmap(0, 1)), (8, mmap(0, 2)), (8, EXITED)], (0, 1, 1), (0, 3, 3), id="exit"),
    pytest.param([(7, brk()), (7, clone(8, THREAD)), (8, brk(PAGE))], (1, 0, 1), (1, 0, 1), id="threads"),
    pytest.param([(7, mmap(0, 1)), (8, munmap(0, 1))], (0, 1, 1), (0, 1, 1), id="address tables"),
    pytest.param([brk(), brk(PAGE), f"brk(NULL) = {BREAK + PAGE:#x}", brk(2 * PAGE)], (2, 0, 2), (2, 0, 2), id="brk"),
    pytest.param(["06:17:20 --- SIGHUP {} ---", f"06:17:20 mmap(NULL, 1, {RW}, 0, -1, 0 <unfinished ...>",
                  f"06:17:21 <... mmap resumed>) = {at(0)}"], (0, 1, 1), (0, 1, 1), id="shapes")])
def test_parse_strace_faults(on_file, lines, current, most):
    assert list(map(row_pages, on_file("parse_strace", log(*lines), "--current").stdout.splitlines())) == [current, most]


def test_parse_strace_stops_at_unknown_lines(on_file):
    text = log(mmap(0, 1), "hello")
    assert "line 2" in on_file("parse_strace", text, status=1).stderr
    assert row_pages(on_file("parse_strace", text, "--ignore-unknown").stdout) == (0, 1, 1)


def test_parse_strace_unbalanced(script):
    text = log(brk(), brk(PAGE), mmap(0, 1), mmap(8, 1), mmap(16, 1, "PROT_READ"), munmap(0, 1))
    assert script("parse_strace", "--unbalanced", "/dev/stdin", input=text).stdout.splitlines()[1:] == [
        "Unbalanced: ", f"0x    7f1200008000 {mmap(8, 1)}"]


@pytest.mark.parametrize("packer, cut_bytes", [("gzip", 0), ("gzip", 4), ("zstd", 0)])
def test_parse_strace_unbalanced_in_a_packed_log(on_file, packer, cut_bytes):
    tool = harness.need(packer)
    packed = harness.run(tool, input=log(mmap(0, 1), mmap(8, 1), munmap(0, 1)).encode(), encoding=None).stdout
    done = on_file("parse_strace", packed[:len(packed) - cut_bytes], "--unbalanced",
                   path=f"{harness.BUILD}:{os.path.dirname(tool)}")
    assert done.stdout.splitlines()[1:] == ["Unbalanced: ", f"0x    7f1200008000 {mmap(8, 1)}"]


def test_parse_strace_debug(on_file):
    lines = on_file("parse_strace", log((7, brk()), (7, mmap(0, 2)), (7, munmap(0, 1))), "--debug").stdout.splitlines()
    assert lines[0::3][:3] == [
        f'[7, "brk", "NULL", "{BREAK:#x}"]',
        f'[7, "mmap", "NULL, 8192, {RW}, MAP_PRIVATE|MAP_ANONYMOUS, -1, 0", "{at(0)}"]',
        f'[7, "munmap", "{at(0)}, 4096", "0"]']
    assert [(line.split(":")[0].strip(), row_pages(line)) for line in lines[7:]] == [
        ("cur_3", (0, 1, 1)), ("max_3", (0, 2, 2)), ("max", (0, 2, 2))]


CALLS = [None, (41, "malloc", 0x1000, 16, 0), (41, "free", 0x1900, 0, 0), (41, "malloc", 0x1200, 48, 0),
         (41, "malloc", 0x1200, 16, 0), (41, "calloc", 0x1308, 50, 2), (42, "malloc", 0x1010, 8, 0),
         (41, "realloc", 0, 2**60, 0x1000), (41, "realloc", 0x2000, 5000, 0x1000), (42, "free", 0, 0, 0),
         (42, "thread_termination", 0, 0, 0), None, None, None]
HIST = """\
Total function calls: 14
uninitialized 4
malloc 4
free 2
realloc 2
calloc 1
memalign 0
posix_memalign 0
valloc 0
pvalloc 0
aligned_alloc 0
thread_termination 1

Top 10 allocation sizes 100.00% of all allocations
1. 16 B occurred 2 times
2. 5000 B occurred 1 times
3. 100 B occurred 1 times
4. 48 B occurred 1 times
5. 8 B occurred 1 times

allocations <= 64: 4 66.67%
allocations <= 1024: 5 83.33%
allocations <= 4096: 5 83.33%

Histogram of sizes:
0    -   15 1 16.67% ********
16   -   31 2 33.33% ****************
48   -   63 1 16.67% ********
96   -  111 1 16.67% ********
4992 - 5007 1 16.67% ********
"""


@pytest.mark.parametrize("layout", ["v1", "v2", "v3"])
def test_chattyparser(on_file, tmp_path, layout):
    done = on_file("chattyparser", trace(CALLS, layout), "--alignment", "16", "0", "--txt", "-v")
    assert done.stderr.splitlines() == [f"entry {number}: WARNING: {text}" for number, text in (
        (0, "empty entry"), (2, "free of invalid pointer 1900"),
        (4, "returned ptr 1200 is already a live allocation"), (5, "ptr: 1308 is not aligned to 16 with offset 0"),
        (6, "cache line 0x1000 is shared between {41, 42}"), (11, "empty entry"))]
    assert (tmp_path / "input.hist").read_text() == HIST
    assert (tmp_path / "input.realloc.hist").read_text().splitlines()[1:] == ["16 B -> 5000 B occurred 1 times"]
    assert (tmp_path / "input.txt").read_text().splitlines() == [
        f"{tid}: {function} {ptr:#x} {size} {hex(extra) if function == 'realloc' else extra}"
        for tid, function, ptr, size, extra in (call or (0, "uninitialized", 0, 0, 0) for call in CALLS)]


def test_chattyparser_invents_no_sharing(on_file):
    calls = [(41, "malloc", 0x1000, 8, 0), (41, "realloc", 0x2000, 8, 0x1000), (42, "malloc", 0x1000, 8, 0),
             (42, "malloc", 0x1010, 8, 0), (41, "free", 0x1000, 0, 0), (41, "free", 0x1010, 0, 0),
             (41, "malloc", 0x1000, 8, 0)]
    assert on_file("chattyparser", trace(calls)).stderr == ""


@pytest.mark.parametrize("content, count", [
    (b"", 0), (trace(CALLS[1:2] * 2)[:-5], 1), ("title\n\n" + trace_text(CALLS[1:2]), 1)], ids=range(3))
def test_chattyparser_on_empty_cut_and_text_files(on_file, tmp_path, content, count):
    assert "chattyparser: warning: " in on_file("chattyparser", content).stderr
    assert (tmp_path / "input.hist").read_text().startswith(f"Total function calls: {count}\n")


def heights(png, colour):
    """The highest dot of a colour in each column below the legend that has one, from the left."""
    assert png.startswith(b"\x89PNG\r\n\x1a\n")
    width, height = struct.unpack_from(">2I", png, 16)
    pixels = zlib.decompress(png[png.index(b"IDAT") + 4:])
    assert len(pixels) == height * (3 * width + 1)
    columns = ([height - y for y in range(60, height)
                if pixels[(start := y * (3 * width + 1) + 1 + 3 * x):start + 3] == colour]
               for x in range(0, width, 10))
    return [column[0] for column in columns if column]


def test_chattyparser_curves_go_down(on_file, tmp_path):
    blocks = [0x10000 * n for n in range(1, 6)]
    on_file("chattyparser", trace([(41, "malloc", ptr, 1000, 0) for ptr in blocks]
                                  + [(41, "free", ptr, 0, 0) for ptr in blocks]))
    curve = heights((tmp_path / "input.profile.png").read_bytes(), bytes.fromhex("0072b2"))
    assert curve[-1] < curve[0] < max(curve)


def test_memdump(on_file):
    assert on_file("memdump", dump()).stdout == (
        "Total allocated: 5456, peak allocated: 5407, current allocated 356\n"
        f"Allocated: 340 bytes. 3 allocs from 40 to 300 bytes from:\n{NEW_ARRAY.decode()}\n"
        "Allocated: 16 bytes. 2 allocs from 7 to 9 bytes from:\n<No stacktrace>\n"
        f"Allocated: 0 bytes. 1 allocs all 5000 bytes from:\n{COMPILE.decode()}\n")
    assert on_file("memdump", bytes(8)).stdout == "Total allocated: 0, peak allocated: 0, current allocated 0\n"


def headings(done):
    return [line for line in done.stdout.splitlines() if line.startswith("Allocated")]


def test_memdump_live_leaves_freed_blocks_out(on_file):
    assert headings(on_file("memdump", dump(), "--live", "--total", "--space", "object", "--filter", "main")) == [
        "Allocated: 40 bytes (140 in total). 1 allocs all 40 bytes from:"]


def test_memdump_breaks_ties_among_the_allocations_kept(on_file):
    content = dump([NEW_ARRAY, COMPILE], [(0, 8, 0, 0), (0,), (1, 8, 1, 1), (2, 8, 1, 0)])
    text = on_file("memdump", content, "--space", "object").stdout
    assert text.index("Compile") < text.index("NewArray")


def test_memdump_filter_sees_only_the_stacks_text(on_file):
    assert headings(on_file("memdump", dump(), "--filter", "stack")) == []


def test_memdump_faults(on_file):
    assert "no space 'heap'" in on_file("memdump", dump(), "--space", "heap", status=1).stderr
    assert "offset" in on_file("memdump", dump()[:-2], status=2).stderr
    assert "caf\\xe9" in on_file("memdump", dump([b"#0 : 0x1 caf\xe9\\\n"], [(0, 8, 1, 0)]), "--live").stdout
