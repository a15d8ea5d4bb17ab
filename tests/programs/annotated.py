"""Written against the Python package of rocprof-sys."""

import sys
import time

import rocprofsys


def inside():
    return sum(range(100))


def outside():
    return sum(range(100))


def hidden():
    time.sleep(0.06)
    inside()


@rocprofsys.profile()
def marked():
    with rocprofsys.user.region("part"):
        inside()
    with rocprofsys.noprofile():
        hidden()


if __name__ == "__main__":
    outside()
    marked()
    marked()
    print(sys.argv[1:])
    sys.exit(4)
