"""Python programs whose calls and times are known: interpreted.py CASE [ROUNDS]"""

import asyncio
import ctypes
import multiprocessing
import sys
import threading
import time
import zlib

import fulcrum

ROUNDS = int(sys.argv[2]) if len(sys.argv) > 2 else 0


def longer():
    total = 0
    for i in range(150_000):  # longer
        total += i * i
    return total


def shorter():
    total = 0
    for i in range(50_000):
        total += i * i
    return total


def größe(data):
    return len(zlib.compress(data))


def sleeps():
    time.sleep(0.3)


def mixed():
    data = bytes(range(256)) * 20_000
    for _ in range(ROUNDS):
        sorted([1], key=lambda _: longer())
        shorter()
        größe(data)
    sleeps()


def repeats(_=None):
    for _ in range(ROUNDS):
        longer()


def threads():
    workers = [threading.Thread(target=repeats) for _ in range(2)]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()


def wants_gil(lock):
    lock.acquire()


def holds_gil():
    """Sleeps with the GIL, just after it has let another thread go on."""
    sleep = ctypes.PyDLL(None).usleep
    sys.setswitchinterval(100)
    lock = threading.Lock()
    lock.acquire()
    waiter = threading.Thread(target=wants_gil, args=(lock,))
    waiter.start()
    lock.release()
    sleep(600_000)
    waiter.join()


def processes():
    for method in ("fork", "spawn"):
        worker = multiprocessing.get_context(method).Process(target=repeats)
        worker.start()
        worker.join()


def recurses(depth):
    return 0 if depth == 0 else recurses(depth - 1) + 1


def counts():
    yield from range(5)


def fails():
    raise ValueError


@fulcrum.region
async def naps():
    # The sleep comes while this is suspended. Unlike a wait for a deadline, it cannot overlap the profiler's own time.
    asyncio.get_running_loop().call_soon(time.sleep, 0.01)
    await asyncio.sleep(0)


def calls():
    sys.setrecursionlimit(100_000)
    for _ in range(3):
        try:
            fails()
        except ValueError:
            pass
    with fulcrum.region("counting"):
        fulcrum.annotate("size", 7)
        fulcrum.counter("level", sum(counts()))
    asyncio.run(naps())
    print(recurses(30_000), sys.getprofile(), sys.gettrace())


@fulcrum.progress("round")
def one_round():
    with fulcrum.region("first"):
        longer()
    shorter()


def rounds():
    start = time.monotonic()
    for _ in range(ROUNDS):
        one_round()
    print(time.monotonic() - start)


def lopsided():
    for _ in range(ROUNDS):
        with fulcrum.region("first"):
            longer()
        fulcrum.visit("round")


def generated():
    """Each code object is freed before the next is made, which then gets its address."""
    for number in range(ROUNDS):
        names = {}
        exec(f"def made_{number:02}():\n    sum(range(12_000_000))\nmade_{number:02}()", names)
        names.clear()


def ranks():
    from mpi4py import MPI

    world = MPI.COMM_WORLD
    for _ in range(ROUNDS):
        if world.rank == 1:
            longer()
            world.Send(bytes(100), 0)
        else:
            world.Recv(bytearray(100), 1)


if __name__ == "__main__":
    globals()[sys.argv[1]]()
