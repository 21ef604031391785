"""Reaches oracle.hold in many ways. The arguments name the scenes."""
import os
import sys
import threading

from oracle import hold


class Lager:
    @property
    def größe(self):
        return hold()

    def __getitem__(self, _):
        def 在庫():
            return self.größe
        return 在庫()


def key_of(_):
    return hold()


def calls():
    Lager()[0]
    sorted([1], key=key_of)
    [(lambda: hold())() for _ in range(2)]
    max(0,
        hold(),
        1,
        hold())
    try:
        raise ValueError
    except ValueError:
        hold()
    finally:
        hold()


def long_code():
    """Steps between lines, both ways, that are too long for one entry of a table."""
    source = ("for turn in range(2):\n" + " x = turn\n" * 300 + "\n" * 5000 + " hold()\n"
              + "max(" + "\n" * 400 + "0, hold())\n" + "min(1," + "\n" * 400 + "2, key=hold)\n")
    exec(compile(source, "long\N{SNAKE}.py", "exec"), {"hold": hold})


def brief_code():
    """Each code object takes the address of the last."""
    for number in range(40):
        scope = {"hold": hold}
        exec(compile(f"def step{number % 7}():{chr(10) * (number % 3)} hold()", f"<{number % 5}>",
                     "exec"), scope)
        scope[f"step{number % 7}"]()
        scope.clear()


def generators():
    def inner():
        yield hold()
        try:
            yield 1
        finally:
            hold()

    def outer():
        yield from inner()

    steps = outer()
    next(steps)
    sum(next(steps) for _ in range(1))
    list(outer())
    list(steps)


def coroutines():
    import asyncio

    async def fetch():
        await asyncio.sleep(0)
        hold()

    async def serve():
        await asyncio.gather(fetch(), fetch())
        await fetch()

    asyncio.run(serve())


def threads():
    together, speaking = threading.Barrier(3), threading.Lock()

    def work(depth):
        if depth:
            return work(depth - 1)
        together.wait()
        for _ in range(3):
            with speaking:
                hold()

    workers = [threading.Thread(target=work, args=(depth,)) for depth in range(3)]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()


def signals():
    import signal

    signal.signal(signal.SIGUSR1, hold)
    signal.raise_signal(signal.SIGUSR1)


def forks():
    if not (child := os.fork()):
        brief_code()
        os._exit(0)
    assert os.waitpid(child, 0)[1] == 0


def pools():
    import multiprocessing

    for method in ("fork", "spawn"):
        worker = multiprocessing.get_context(method).Process(target=calls)
        worker.start()
        worker.join()
        assert worker.exitcode == 0


def execs():
    hold()
    os.execv(sys.executable, [sys.executable, "-B", __file__, "generators"])


def greenlets():
    from greenlet import greenlet

    def player(depth):
        if depth:
            return max([depth - 1], key=player)
        for _ in range(3):
            hold()
            main.switch()
        return 0

    main = greenlet.getcurrent()
    players = [greenlet(player) for _ in range(3)]
    for _ in range(4):
        for depth, one in enumerate(players):
            one.switch(depth * 3)
            hold()


def deep(levels=20):
    """Each level has many frames of C."""
    return sorted([levels - 1], key=deep) if levels else hold()


def hot():
    """Long enough for a compiler to take the loop over."""
    total = 0
    for turn in range(60000):
        total += turn
        if turn % 20000 == 19999:
            hold()


def at_exit():
    import atexit

    atexit.register(key_of, 0)


if __name__ == "__main__":
    for scene in sys.argv[1:]:
        globals()[scene]()
