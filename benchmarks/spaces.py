"""The whole `space` command, beside Kernel Tuner's construction of the same T1 space."""

from harness import ROOT, WATTUNE, best_seconds, peer_python, recordings, run, scratch, table, wattune_json

PEER = "kernel_tuner==1.5.0"


def main() -> None:
    paths = recordings("kernels/t1/*.json")
    python = peer_python(PEER)
    rows = []
    with scratch():
        for path in paths:
            space = wattune_json("space", path)
            ours_s = best_seconds(WATTUNE, "space", path)
            size, theirs_s = map(float, run(python, ROOT / "benchmarks/peers/kernel_tuner_space.py", path).split())
            valid = f"{space['valid']:,}" + ("" if size == space["valid"] else f" (Kernel Tuner: {size:,.0f})")
            times = f"{ours_s * 1000:.0f} ms", f"{theirs_s * 1000:.0f} ms", f"{theirs_s / ours_s:.1f}"
            rows.append((path.stem, f"{space['combinations']:,}", valid, *times))
    table(("Space", "Combinations", "Valid", "Wattune", PEER, "Ratio"), rows)
