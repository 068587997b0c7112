"""Prints the size of a T1 file's space and the least time in which Kernel Tuner builds it."""

import json
import sys
import time

from kernel_tuner.searchspace import Searchspace

with open(sys.argv[1]) as file:
    described = json.load(file)["ConfigurationSpace"]
# Kernel Tuner's own T1 reader evaluates the values in the same way.
parameters = {parameter["Name"]: eval(parameter["Values"]) for parameter in described["TuningParameters"]}
times = []
for _ in range(3):
    constraints = [condition["Expression"] for condition in described["Conditions"]]
    start = time.perf_counter()
    space = Searchspace(parameters, constraints, max_threads=2**31)
    times.append(time.perf_counter() - start)
print(space.size, min(times))
