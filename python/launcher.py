#!/usr/bin/env python3
"""Becomes the `wattune` program, which lies in the package beside the libraries that it needs."""

import os
import signal
import sys
from importlib.machinery import PathFinder

package = PathFinder.find_spec("wattune")
if package is None or package.origin is None:
    sys.exit(f"wattune: {sys.executable} does not find the wattune package; install it again")

# Python ignores these signals and may change the locale's variables. The user's job must inherit neither.
for number in (signal.SIGPIPE, signal.SIGXFSZ):
    signal.signal(number, signal.SIG_DFL)
with open("/proc/self/environ", "rb") as file:
    environment = {
        name: value for name, _, value in (entry.partition(b"=") for entry in file.read().split(b"\0")) if name
    }
os.execve(os.path.join(os.path.dirname(package.origin), "wattune"), sys.argv, environment)
