"""Three functions with 60, 30 and 10% of the work, for ROUNDS rounds, in a thread of their own."""

import sys
import threading


def spin(total, count):
    for i in range(count):
        total = (total * 31 ^ i) % 65521
    return total


def large(total):
    return spin(total, 90_000)  # large


def medium(total):
    return spin(total, 45_000)


def small(total):
    return spin(total, 15_000)


def main():
    print("ready", flush=True)
    total = 1
    for _ in range(int(sys.argv[1])):
        total = small(medium(large(total)))
    print(total)


worker = threading.Thread(target=main)
worker.start()
worker.join()
