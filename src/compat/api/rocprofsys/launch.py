"""Runs a script in a trace that began stopped: launch.py all|marked SETUP SCRIPT [ARG...]"""

import builtins
import contextlib
import importlib
import shutil
import sys
import types
from pathlib import Path


def main() -> None:
    extent, setup, script = sys.argv[1:4]
    path = Path(script if Path(script).is_file() else shutil.which(script) or script)
    try:
        sources = [(one, one.read_bytes()) for one in ([Path(setup), path] if setup else [path])]
    except OSError as error:
        sys.exit(f"fulcrum: cannot read {error.filename}: {error.strerror}.")
    folder = Path(__file__).parent
    sys.argv = sys.argv[3:]
    sys.path[0] = str(folder.parent)
    package = importlib.import_module(folder.name)
    sys.path[0] = str(path.resolve().parent)
    sys.path.append(str(folder.parent))

    package.profiler.begin_stopped()
    marks = {"profile": package.profile(), "noprofile": package.noprofile()}
    vars(builtins).update(marks, trace=marks["profile"], notrace=marks["noprofile"])
    module = sys.modules["__main__"] = types.ModuleType("__main__")
    module.__file__ = str(path.absolute())
    for one, source in sources:
        code = compile(source, str(one.absolute()), "exec")
        with package.profile() if extent == "all" and one is path else contextlib.nullcontext():
            exec(code, vars(module))


if __name__ == "__main__":
    main()
