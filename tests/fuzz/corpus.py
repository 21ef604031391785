"""The inputs that fuzzing starts from. `corpus.py FOLDER` writes FOLDER/TARGET/seed-N."""
import gzip
import json
import struct
import sys
import tempfile
from pathlib import Path

sys.path[:0] = [str(Path(__file__).resolve().parent.parent / name) for name in ("", "import", "record")]
import harness
from recordings import segments
from samples import (THREAD, at, brk, clone, dump, execve, log, mmap, munmap, random_calls,
                     random_heap_calls, report, trace, trace_text, write)

HEAP_CALLS = random_heap_calls(1, 30)[0]
FRAMES = [" > /lib/libc.so.6(mmap64@GLIBC_2.2.5+0x17) [0x1019]", " > /a(f(int)+0x9) [0x11] f.cc:4"]
TREE = log(
    (7, "06:17:20.1 " + execve()), (7, brk()), (7, brk(9000)), (7, mmap(0, 4)), *FRAMES, (7, clone(8, THREAD)),
    (8, f"munmap({at(0)}, 4096 <unfinished ...>"), (7, mmap(0, 1)), (8, "<... munmap resumed>) = 0 <0.01>"),
    (7, "vfork( <unfinished ...>"), (9, execve("b")), (7, "<... vfork resumed>) = 9"), (7, clone(10)),
    (9, "shmget(IPC_PRIVATE, 9000, 0600) = 3"), (9, f"shmat(3, NULL, 0) = {at(9)}"), (9, f"shmdt({at(9)}) = 0"),
    (9, "exit_group(1) = ?"), (9, "+++ exited with 1 +++"), (10, "exit(0) = ?"),
    (7, "--- SIGCHLD {si_code=CLD_KILLED, si_pid=10, si_status=SIGKILL} ---"),
    (8, 'execve("/c", ["\\x63\\n"...], NULL <pid changed to 7 ...>'), (7, "+++ superseded by execve in pid 8 +++"),
    (7, "<... execve resumed>) = 0"), (7, "+++ killed by SIGRT_2 +++"))
ON_STDERR = log(
    "set_tid_address(0x1) = 7", "fork(strace: Process 8 attached", ") = 8", "say[pid 8] " + mmap(0, 1),
    f"[pid 7<a>] 1798179441.5 [0001] mmap(NULL, 1, 0x3, 0x1, 3</a\\76>, 0) = {at(4)}",
    "[pid 8] +++ exited with 0 +++", "  0.25 " + munmap(4, 1))
ATTACHED = log("strace: Process 7 attached with 2 threads", "[pid 8] " + mmap(0, 1), "[pid 7] " + brk())
HEAP = {"pid": 7, "allocator": "glibc", "in_use": 96, "count": 3, "lost": 32, "lost_count": 1, "growth_seconds": 1.5,
        "method": "copy", "doubt": "why"}
CONTENTS = {**HEAP, "by_process": [HEAP], "by_arena": [{**HEAP, "arena": 0}],
            "types": [{"name": "T", "bytes": 96, "count": 3, "lost": 32, "growth": -8, "sample": "ab"}],
            "owners": [{"name": "g", "kind": "stack", "bytes": 64, "growth": 8, "variable": "g.m", "path": ["T", "T"]}]}
KEPT = harness.SOURCE / "tests/record/fixtures"
KEPT_NAMES = ["v1-addresses.mw", "v1-custom.mw", "v1-tree.mw", "v2-segments.mw"]
RUNS = [TREE, dump(), trace(HEAP_CALLS)]


def recordings():
    yield from ((KEPT / name).read_bytes() for name in KEPT_NAMES)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for index, content in enumerate(RUNS):
            report("--record", folder / "out", *["--record-addresses"] * (index % 2), write(folder / "in", content))
            yield (folder / "out").read_bytes()


def records(recording):
    """For each segment, a byte of options (see files.c) and what its chunks unpack to."""
    version, addresses = recording[12], recording[16]
    for segment in segments(recording):
        packed = b"".join(packed for _, packed in segment.chunks)
        plain = harness.run(harness.need("zstd"), "-dc", input=packed, encoding=None).stdout
        yield from (bytes([addresses | (version == 1) << 1 | again << 2]) + plain for again in (0, 1))


def reports():
    with tempfile.TemporaryDirectory() as folder:
        runs = [report(write(Path(folder) / "in", content)) for content in RUNS[:2]]
    return [json.dumps(run) for run in [*runs, {**runs[1], "source": "inspect", "heap_contents": CONTENTS}]]


def ring(sampled):
    """A sequence number and then each kind of record, in two rings: see ring.c and src/agent/shared.h."""
    sequence, alloc, free, odd_alloc, stack, request, custom = range(1, 8)
    malloc, release, realloc = (op << 3 for op in (9, 10, 11))
    bursts = [[5, sequence | 1 << 8, 0xabc, stack | 3 << 8 | 2 << 24, 0x401000, 0x402000,
               0x1000, alloc | malloc | 3 << 8 | 64 << 24, 0x401000, custom | 3 << 8 | 2 << 24, 1, 2],
              [6, sequence | 2 << 8, 0x1000, free | realloc | 0x401000 << 8, 0x1000, odd_alloc | realloc | 1 << 24,
               2**60, 0, 0x1000, free | release, 0x401000, request, 1, 2, 3, 0]]
    return bytes([sampled, 13, 8, 9]) + b"".join(
        struct.pack(f"<4B{len(words)}Q", index, len(words), 0, 7 * index, *words) for index, words in enumerate(bursts))


def core_file(machine, register_count, pc_and_sp):
    """One page, which the target repeats: so each segment begins with an ELF header."""
    def note(kind, content):
        return struct.pack("<3I8s", 5, len(content), kind, b"CORE") + content + bytes(-len(content) % 4)

    page, code, stack = 4096, 0x400000, 0x7000000
    registers = [0] * register_count
    registers[pc_and_sp[0]], registers[pc_and_sp[1]] = code + page + 8, stack + 64
    files = struct.pack("<8Q", 2, page, code, code + page, 0, code + page, code + 2 * page, 1) + b"/none/a\0" * 2
    notes = b"".join([
        note(1, struct.pack(f"<32xI76x{register_count}Q8x", 7, *registers)), note(2, bytes(range(256)) * 2),
        note(3, struct.pack("<24xI12x16s80s", 7, b"a", b"a -x ")), note(0x401, struct.pack("<Q", stack)),
        note(6, struct.pack("<10Q", 6, page, 9, code + page, 25, stack, 33, 0x8000000, 0, 0)), note(0x46494c45, files)])
    loads = [(4, code, 1, 1), (5, code + page, 0, 1), (6, code + 2 * page, 2, 2), (6, 0x4000000, 1, 4),
             (6, stack, 1, 1), (5, 0x8000000, 1, 1)]
    header = struct.pack("<16s2HI3QI6H", b"\x7fELF\2\1\1", 4, machine, 1, 0, 64, 0, 0, 64, 56, 1 + len(loads), 0, 0, 0)
    table = struct.pack("<2I6Q", 4, 0, 64 + 56 * (1 + len(loads)), 0, 0, len(notes), 0, 4) + b"".join(
        struct.pack("<2I6Q", 1, flags, (index + 1) * page, addr, 0, held * page, pages * page, page)
        for index, (flags, addr, held, pages) in enumerate(loads))
    return (header + table + notes).ljust(page, b"\0")


def memory(has_jemalloc, words):
    """See heap.c. Each of the words is an address, a value, and perhaps how often to repeat it."""
    return bytes([has_jemalloc]) + b"".join(struct.pack("<IQB", addr - THREAD_HEAP, value, *(more or [1]))
                                            for addr, value, *more in words)


THREAD_HEAP, DATA, BREAK, MAPPED, TLS, LEAF = (
    (1 << 30) + (index << 18) for index in (0, 1, 2, 3, 4, 8))


def glibc_heap(bins_offset, flags):
    """Two arenas with chunks in use, in a bin, a fastbin and a tcache, and an aligned mapped one."""
    def arena(addr, top, following):
        bins = addr + bins_offset
        return [(bins - 16, top), (bins, bins - 16, 127), (bins + 8, bins - 16, 127),
                (bins + 2048, following), (bins + 2072, 0x2000)]

    other, cached, first = THREAD_HEAP + 48, BREAK + 0x2a0, THREAD_HEAP + (bins_offset + 2088 + 48 + 15 & ~15)
    fastbin = [(DATA + 16, BREAK + 0x2b0), (cached + 32, cached + 32 >> 12)] * (bins_offset == 112)
    return memory(0, [
        *arena(DATA, BREAK + 0x400, other), *arena(other, first + 0x40, DATA), (DATA, flags << 32), *fastbin,
        *((DATA + 0x1000 + 8 * index, value) for index, value in
          enumerate([1 << 32, 0, 0, 0x2000, 0x2000, BREAK, 64, 1032, 7])),
        (BREAK + 8, 0x291), (BREAK + 16, 1), (BREAK + 144, cached), (cached - 8, 0x21), (cached, cached >> 12),
        (BREAK + 0x2b8, 0x21), (BREAK + 0x2d8, 0x101), (BREAK + 0x3d0, 0x100), (BREAK + 0x3d8, 0x30),
        (BREAK + 0x408, 0x1c01), (TLS + 0xfb8, BREAK + 16),
        (THREAD_HEAP, other), (THREAD_HEAP + 16, 0x2000), (first + 8, 0x45), (first + 0x48, 0x1001),
        (MAPPED + 8, 0x2002), (MAPPED + 0x30, 0x30), (MAPPED + 0x38, 0x1fd2)])


def jemalloc_heap():
    """A slab with a cached block, a large block, and dirty pages."""
    def extent(index, addr, pages, state, size_class, is_slab, free_count):
        descriptor = LEAF + (2 << 20) + 128 * index
        return [(descriptor, is_slab << 12 | state << 17 | size_class << 20 | free_count << 28),
                (descriptor + 8, addr), (descriptor + 16, pages << 12), (descriptor + 64, (1 << free_count) - 1),
                (LEAF + (addr - THREAD_HEAP >> 12) * 8, size_class << 48 | descriptor | state << 2 | is_slab)]

    stack = MAPPED + 8
    return memory(1, [
        (DATA, LEAF), *extent(0, BREAK, 1, 0, 4, 1, 9), *extent(1, BREAK + 0x1040, 5, 0, 36, 0, 0),
        *extent(2, BREAK + 0x8000, 3, 1, 0, 0, 0), (MAPPED, 0x7a7a7a7a7a7a7a7a), (stack + 8, BREAK + 0x400),
        (TLS + 0x800, stack + 8), (TLS + 0x810, 8 << 16 | 24 << 32),
        (TLS + 0x818, stack + 32), (TLS + 0x828, 24 << 16 | 40 << 32)])


SEEDS = {
    "strace": lambda: [TREE, ON_STDERR, ATTACHED, log(*random_calls(1, 12)[0]), gzip.compress(TREE.encode())],
    "strace-set": lambda: [
        log(mmap(0, 2), clone(8), clone(9, THREAD), "\f" + mmap(4, 1), "\f" + munmap(0, 1), "exit_group(0) = ?"),
        log("23:59:59.5 " + clone(8), "\f00:00:01.5 " + mmap(4, 1) + " <0.5>"), TREE + "\f" + log(brk())],
    "chattymalloc": lambda: [*(trace([None, *HEAP_CALLS, None], layout) for layout in ("v1", "v2", "v3")),
                             *(trace_text(HEAP_CALLS, prefix) for prefix in ("", "{tid}: ", "12 {tid} "))],
    "memdump": lambda: [dump(), dump([b""], [(0, 5, 0, 0)]), bytes(8)],
    "json": reports,
    "recording-file": recordings,
    "recording": lambda: [seed for recording in recordings() for seed in records(recording)],
    "core-file": lambda: [core_file(62, 27, (16, 19)), core_file(183, 34, (32, 31))],
    "heap": lambda: [glibc_heap(112, 0), glibc_heap(24, 0), glibc_heap(112, 2), jemalloc_heap()],
    "ring": lambda: [ring(0), ring(1)],
    "suppressions": lambda: ["cache_fill\f# Ours\nleak:^cache_*l$\r\n leak:libc.so \nrace:x\n"],
    "specs": lambda: ["0Pool::take@size=arg2*count:i32,arena=arg1\f1?give*@ptr=block",
                      "2grow@ptr=arg1,size=0x10\f3reset@arena=arg1\f4make@parent=arg1\f5f@n=arg1,m=2*arg3"],
    "pattern": lambda: ["Alloc<*>\fToken* Alloc<Token>(int) const [clone .isra.0]",
                        "a::operator[]\fa::operator[](int)", "[!a-f]?\\*x\fz1*x.constprop.0",
                        "*lambda*\f(anonymous namespace)::f[abi:cxx11]()::{lambda()#1}::operator()() const"],
    "options": lambda: ["# A comment\n--alloc 'f@size=arg1' \\\n--max \"rss=\\\"\" 1.5GiB 500ms 2m 64k\r\n"],
    "perf-map": lambda: ["7f3a10004000 1c0 JS:*parse app.js:12\n1000 20 a\n0x1008 ffff b c\n1000 8 cut"],
}


def write_seeds(target, folder):
    folder.mkdir(parents=True, exist_ok=True)
    return [write(folder / f"seed-{index}", seed) for index, seed in enumerate(SEEDS[target]())]


if __name__ == "__main__":
    for name in SEEDS:
        write_seeds(name, Path(sys.argv[1]) / name)
