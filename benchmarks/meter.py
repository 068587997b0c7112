"""A profile reconstructed from a real A100's log, beside an external meter. It also draws docs/profile.svg."""

import csv
from statistics import mean

from harness import ROOT, recordings, scratch, table, wattune_json

Curve = list[tuple[float, float]]


def drawing(ours: Curve, band: Curve, meter: Curve) -> str:
    end_s = meter[-1][0]

    def points(curve: Curve) -> str:
        return " ".join(f"{60 + 560 * t_s / end_s:.1f},{250 - 0.8 * watts:.1f}" for t_s, watts in curve)

    labels = [f'<text x="54" y="{254 - 0.8 * w}" text-anchor="end">{w} W</text>' for w in range(0, 251, 50)]
    labels += [
        f'<text x="{60 + 0.56 * ms / end_s:.0f}" y="270" text-anchor="middle">{ms} ms</text>'
        for ms in range(0, 101, 20)
    ]
    return f"""<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 640 280" font-family="sans-serif" font-size="12">
<rect width="640" height="280" fill="white"/><path d="M60 30V250H620" fill="none" stroke="gray"/>{"".join(labels)}
<polygon points="{points(band)}" fill="#0072b2" opacity="0.2"/>
<polyline points="{points(meter)}" fill="none" stroke="#d55e00" stroke-width="1.5"/>
<polyline points="{points(ours)}" fill="none" stroke="#0072b2" stroke-width="2"/>
<text x="70" y="20" fill="#0072b2">Reconstructed from ten updates a second, with its 95% band</text>
<text x="620" y="20" fill="#d55e00" text-anchor="end">External meter</text></svg>
"""


def main() -> None:
    folder = recordings("meter/square-a100")[0]
    with scratch():
        options = ("--log", folder / "smi.csv", "--marks", folder / "marks.csv", "--sensor-window", "25ms")
        profile = wattune_json("profile", *options)
    with (folder / "truth.csv").open() as file:
        meter = [(float(row["t_s"]), float(row["power_w"])) for row in csv.DictReader(file)]
    ours, low, high = ([(p["t_s"], p[field]) for p in profile["profile"]] for field in ("power_w", "low_w", "high_w"))
    (ROOT / "docs/profile.svg").write_text(drawing(ours, low + high[::-1], meter))
    mean_w = mean(watts for _, watts in meter)
    error = mean(abs(min((abs(t - t_s), w) for t, w in ours)[1] - watts) for t_s, watts in meter)
    flat = mean(abs(mean_w - watts) for _, watts in meter)
    table(
        ("Profile", "Error, of mean power"),
        [("reconstructed", f"{error / mean_w:.1%}"), ("a flat line", f"{flat / mean_w:.1%}")],
    )
