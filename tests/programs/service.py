"""A Python program to attach to: service.py FILE runs until FILE exists, and then prints the hooks that it has."""

import os
import sys
import threading
import time


def step():
    return sum(range(2000))


def turn():
    step()
    step()


def work():
    while not os.path.exists(sys.argv[1]):
        turn()
        time.sleep(0.001)
    turn()
    print(sys.monitoring.get_tool(4) if hasattr(sys, "monitoring") else sys.getprofile())


worker = threading.Thread(target=work, name="the worker")
worker.start()
print("ready", flush=True)
worker.join()
