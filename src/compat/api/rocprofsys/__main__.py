"""`python -m rocprofsys` is `rocprof-sys-python` with this interpreter."""

import os
import sys

from .library import COMMAND, FOLDER

program = str(FOLDER.parents[2] / "bin" / "fulcrum")
environment = {**os.environ, "PYTHON_EXECUTABLE": sys.executable}
os.execve(program, [program, "compat", f"{COMMAND}-python", *sys.argv[1:]], environment)
