"""Runs the named benchmarks, or all. Each is a NAME.cpp, or a NAME.py with a `main`."""

import importlib
import subprocess
import sys

from harness import BUILD, ROOT, Skipped

FOLDER = ROOT / "benchmarks"
SOURCES = {path.stem: path for path in sorted(FOLDER.glob("*.[cp]*")) if path.stem not in ("harness", "run")}

for name in sys.argv[1:] or SOURCES:
    if name not in SOURCES:
        sys.exit(f"there is no benchmark {name}; there are: {' '.join(SOURCES)}")
    print(f"## {name}\n", flush=True)
    try:
        if SOURCES[name].suffix == ".cpp":
            subprocess.run([BUILD / f"benchmark_{name}"], check=True)
        else:
            importlib.import_module(name).main()
    except Skipped as reason:
        print(f"Skipped: {reason}\n")
