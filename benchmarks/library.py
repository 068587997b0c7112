"""Our energy windows beside Zeus's, on the same stand-in GPU with an H100's sensor, and what a settled step costs."""

import json
import os
from pathlib import Path
from statistics import mean

from harness import BUILD, H100_SENSOR, STAND_IN, peer_python, run, scratch, table

PEERS = Path(__file__).parent / "peers"


def error_text(errors: list[float | None]) -> str:
    known = [error for error in errors if error is not None]
    unknown = f"; unknown in {len(errors) - len(known)}" if len(known) < len(errors) else ""
    return (f"{mean(known):.1%} (worst {max(known):.1%})" if known else "") + unknown


def main() -> None:
    python, rows = peer_python("zeus==0.12.3"), []
    with scratch(H100_SENSOR):
        os.environ["PYTHONPATH"] = str(BUILD / "python")
        for seconds, repeats in ((0.03, 12), (0.13, 12), (0.33, 12), (1.05, 8), (10.05, 2)):
            errors = json.loads(
                run(python, "-B", PEERS / "zeus_windows.py", STAND_IN, seconds, repeats).splitlines()[-1]
            )
            rows.append((f"{seconds} s", repeats, error_text(errors["zeus"]), error_text(errors["wattune"])))
    table(("Run", "Windows", "Zeus: mean error", "Wattune"), rows)
    with scratch("architecture=5 period_s=0.02 window_s=0.01 has_counter=1 has_locks=1 has_limit=1 limit_mw=350000"):
        print(run(BUILD / "settled_step", STAND_IN))
