"""Made-up Kernel Tuner caches. Times are keyed by (x, y), in milliseconds or as a failure's name."""

import json


def bowl(best_x, best_y, scale=1):
    return {(x, y): scale * (10.0 + (x - best_x) ** 2 + (y - best_y) ** 2) for x in range(1, 13) for y in range(1, 13)}


def cache(device, times, kernel="kernel", size=(64, 64), **constants):
    entries = {f"{x},{y}": {"x": x, "y": y, **constants, "time": time} for (x, y), time in times.items()}
    header = {
        "device_name": device,
        "kernel_name": kernel,
        "problem_size": size,
        "tune_params_keys": ["x", "y", *constants],
    }
    return json.dumps(header | {"cache": entries})
