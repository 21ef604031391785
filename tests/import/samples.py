"""Makes files in the formats that memwatch imports, and works out their figures by other means."""
import json
import random
import struct

import harness

PAGE = 4096
BASE = 0x7F1200000000
BREAK = 0x55AA00000000
THREAD = "CLONE_VM|CLONE_FS|CLONE_FILES|CLONE_SIGHAND|CLONE_THREAD|CLONE_SYSVSEM"
RW = "PROT_READ|PROT_WRITE"


def report(*args, **options):
    done = harness.memwatch("report", "-f", "json", *args, **options)
    assert done.returncode == 0, done.stderr
    figures = json.loads(done.stdout)
    harness.assert_sites_add_up(figures)
    return figures


def refusal(*args, **options):
    done = harness.memwatch("report", *args, **options)
    assert (done.returncode, done.stdout) == (2, ""), done.stderr
    return done.stderr


def figures(found, metric="mapped"):
    return tuple(found["totals"][metric][moment] for moment in ("peak", "end", "total"))


def warning(found, kind):
    (text,) = (item["text"] for item in found["warnings"] if item["kind"] == kind)
    return text


def write(path, content):
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


# strace


def at(page):
    return hex(BASE + page * PAGE)


def mmap(page, pages, access=RW, flags="MAP_PRIVATE|MAP_ANONYMOUS"):
    wanted = at(page) if "FIXED" in flags else "NULL"
    return f"mmap({wanted}, {round(pages * PAGE)}, {access}, {flags}, -1, 0) = {at(page)}"


def munmap(page, pages):
    return f"munmap({at(page)}, {pages * PAGE}) = 0"


def brk(offset=None, base=BREAK):
    return f"brk({'NULL' if offset is None else hex(base + offset)}) = {hex(base + (offset or 0))}"


def execve(name="prog"):
    return f'execve("/bin/{name}", ["{name}"], 0x7ffc00000000 /* 3 vars */) = 0'


def clone(child, flags="CLONE_CHILD_SETTID|SIGCHLD"):
    return f"clone(child_stack=NULL, flags={flags}, child_tidptr=0x7f1100000a10) = {child}"


def log(*lines):
    """A line is text, or a pair of an id and text."""
    return "".join(f"{line}\n" if isinstance(line, str) else f"{line[0]:<5} {line[1]}\n"
                   for line in lines)


def random_calls(seed, count):
    """Overlapping calls of one process, with (peak, end) of `mapped` and of `writable`."""
    pick = random.Random(seed)
    lines, pages, mapped, writable = [execve()], {}, [0], [0]
    for _ in range(count):
        first, length = pick.randrange(64), pick.randrange(1, 9)
        span = range(first, first + length)
        access = pick.choice([RW, "PROT_READ", "PROT_NONE"])
        kind = pick.choice(["mmap", "mmap", "munmap", "mprotect", "mremap", "fail"])
        if kind == "mmap":
            lines.append(mmap(first, length - pick.choice([0, 0.5]), access, "MAP_PRIVATE|MAP_FIXED"))
            pages.update(dict.fromkeys(span, access))
        elif kind == "munmap":
            lines.append(munmap(first, length))
            pages = {page: value for page, value in pages.items() if page not in span}
        elif kind == "mprotect":
            lines.append(f"mprotect({at(first)}, {length * PAGE}, {access}) = 0")
            pages.update({page: access for page in span if page in pages})
        elif kind == "mremap" and first in pages:
            target = 64 + pick.randrange(64)
            lines.append(f"mremap({at(first)}, {PAGE}, {length * PAGE}, "
                         f"MREMAP_MAYMOVE|MREMAP_FIXED, {at(target)}) = {at(target)}")
            pages.update(dict.fromkeys(range(target, target + length), pages.pop(first)))
        else:
            lines.append(f"mmap(NULL, {2**63}, {RW}, MAP_PRIVATE, -1, 0) = -1 ENOMEM (No memory)")
        mapped.append(len(pages) * PAGE)
        writable.append(list(pages.values()).count(RW) * PAGE)
    return lines, (max(mapped), mapped[-1]), (max(writable), writable[-1])


# chattymalloc: a call is (tid, function, ptr, size, var_arg).

FUNCTIONS = ("uninitialized malloc free realloc calloc memalign posix_memalign valloc pvalloc "
             "aligned_alloc thread_termination").split()
RECORD_BYTES = {"v1": 29, "v2": 29, "v3": 45}


def trace(calls, layout="v2"):
    def record(call):
        if call is None:
            return bytes(RECORD_BYTES[layout])
        tid, function, ptr, size, extra = call
        code = FUNCTIONS.index(function)
        if layout == "v1":
            return struct.pack("<I3QB", tid, ptr, size, extra, code - 1)
        duration = struct.pack("<2Q", 0, 80 + size % 1000) if layout == "v3" else b""
        return duration + struct.pack("<3QIB", ptr, size, extra, tid, code)

    return b"".join(map(record, calls))


def trace_text(calls, prefix=""):
    forms = {"malloc": "m {size} {ptr}", "free": "f {ptr}", "calloc": "c {extra} {size} {ptr}",
             "realloc": "r {old} {size} {ptr}", "memalign": "ma {extra} {size} {ptr}",
             "posix_memalign": "p_ma {ptr} {extra} {size} 0", "valloc": "v {size} {ptr}",
             "pvalloc": "pv {size} {ptr}", "aligned_alloc": "a_m {extra} {size} {ptr}"}
    return "".join((prefix + forms[function] + "\n").format(
        tid=tid, size=size, extra=extra, ptr=hex(ptr) if ptr else "(nil)",
        old=hex(extra) if extra else "(nil)") for tid, function, ptr, size, extra in calls)


def random_heap_calls(seed, count):
    """The calls of a correct program, with (peak, end, total) and the count of allocations."""
    pick = random.Random(seed)
    calls, live, levels, sizes = [], {}, [0], []
    for number in range(count):
        function = pick.choice(["free"] * 4 + ["realloc"] * 2 + FUNCTIONS[1:-1])
        ptr, size = BREAK + 0x10000 * (number + 1), pick.choice([0, 8, 24, 100, 5000])
        old = pick.choice([0, *live])
        extra = {"realloc": old, "calloc": 3, "malloc": 0, "valloc": 0, "pvalloc": 0}.get(function, 64)
        if function == "free":
            ptr, size, extra = old, 0, 0
            live.pop(old, None)
        elif pick.random() < 0.1:
            ptr, size = 0, pick.choice([0, 2**62])
            if function == "realloc" and not size:
                live.pop(old, None)
        else:
            live.pop(old if function == "realloc" else None, None)
            live[ptr] = size * extra if function == "calloc" else size
            sizes.append(live[ptr])
        calls.append((4100 + pick.randrange(3), function, ptr, size, extra))
        levels.append(sum(live.values()))
    return calls, (max(levels), levels[-1], sum(sizes)), len(sizes)


# memdump: an item is (id, size, space, stack) or, for a free, (id,).

NEW_ARRAY = (b"#0 : 0x7f3a10001000 vm::NewArray(unsigned long, char const*)\n     at vm/heap.cpp:120\n"
             b"#1 : 0x7f3a10002000 main\n     at app/main.cpp:??\n"
             b"#2 : 0x7f3a10003000 __libc_start_main+0x85\n")
COMPILE = b"#0 : 0x7f3a10004000 jit::Compile()+0x4c\n#1 : 0x7f3a10005000 ??:??\n"
STACKS = [NEW_ARRAY, b"", COMPILE]
ITEMS = [(0, 100, 1, 0), (1, 7, 4, 1), (2, 5000, 5, 2), (3, 300, 2, 0), (2,), (0,), (4, 9, 1, 1),
         (5, 40, 1, 0)]


def dump(stacks=STACKS, items=ITEMS):
    return b"".join([struct.pack("<2I", len(items), len(stacks)),
                     *(struct.pack("<I", len(text)) + text for text in stacks),
                     *(struct.pack(f"<{len(item) + 1}I", 1 if item[1:] else 2, *item)
                       for item in items)])
