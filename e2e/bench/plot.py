#!/usr/bin/env python3
"""Draws the plots of docs/design/performance.md from the results that measure.sh printed."""

import json
import math
import sys
from dataclasses import dataclass
from html import escape
from pathlib import Path
from statistics import median
from typing import Any

Result = dict[str, Any]
Points = list[tuple[float, float]]

WIDTH, HEIGHT = 640, 280
LEFT, RIGHT, TOP, BOTTOM = 64, 470, 36, 232
COLOURS = ["#0072b2", "#d55e00", "#009e73", "#777777"]

# Table II of the paper: microseconds for a read plus a write, inside an enclave.
PAPER_PONG: Points = [(1e5, 388 + 832), (1e6, 1200 + 832), (1e7, 3431 + 832)]
PAPER_ENIGMAP: Points = [(1e5, 2125 + 4337), (1e6, 3092 + 6237), (1e7, 4053 + 8207)]


@dataclass
class Axis:
    title: str
    ticks: list[float]
    is_logarithmic: bool = False

    def share(self, value: float) -> float:
        """How far along the axis a value lies, from 0 to 1."""
        scale = math.log if self.is_logarithmic else float
        return (scale(value) - scale(self.ticks[0])) / (scale(self.ticks[-1]) - scale(self.ticks[0]))


def from_zero(title: str, lines: dict[str, Points]) -> Axis:
    most = max(y for points in lines.values() for _, y in points)
    unit = 10 ** math.floor(math.log10(most / 5))
    step = next(unit * factor for factor in (1, 2, 5, 10) if 5 * unit * factor >= most)
    return Axis(title, [step * tick for tick in range(math.ceil(most / step) + 1)])


def text(x: float, y: float, content: str, anchor: str = "start") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}">{escape(content)}</text>'


def chart(across: Axis, up: Axis, lines: dict[str, Points]) -> str:
    def x(value: float) -> float:
        return LEFT + (RIGHT - LEFT) * across.share(value)

    def y(value: float) -> float:
        return BOTTOM - (BOTTOM - TOP) * up.share(value)

    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{HEIGHT}" font-family="sans-serif" font-size="12">',
        '<rect width="100%" height="100%" fill="white"/>',
        text(12, 18, up.title),
        text((LEFT + RIGHT) / 2, HEIGHT - 10, across.title, "middle"),
    ]
    for tick in up.ticks:
        parts.append(f'<path d="M{LEFT} {y(tick):.0f}H{RIGHT}" stroke="#ddd"/>')
        parts.append(text(LEFT - 8, y(tick) + 4, f"{tick:,.0f}", "end"))
    parts += [text(x(tick), BOTTOM + 18, f"{tick:,.0f}", "middle") for tick in across.ticks]
    for row, ((name, points), colour) in enumerate(zip(lines.items(), COLOURS)):
        path = " ".join(f"{x(a):.0f},{y(b):.0f}" for a, b in points)
        key = TOP + 8 + 20 * row
        parts.append(f'<path d="M{path}M{RIGHT + 14} {key}h16" fill="none" stroke="{colour}" stroke-width="2"/>')
        parts.append(text(RIGHT + 36, key + 4, name))
    return "\n".join([*parts, "</svg>", ""])


def sort(runs: list[Result]) -> str:
    fields = {"PingPong": "pingpong_ns", "rostl-sort": "rostl_sort_ns", "djbsort": "djbsort_ns"}
    lines = {name: [(run["records"], run[field]) for run in runs] for name, field in fields.items()}
    sizes = Axis("records of 288 bytes", [run["records"] for run in runs], True)
    return chart(sizes, from_zero("Nanoseconds per record", lines), lines)


def medians(points: Points) -> Points:
    return [(x, median(y for at, y in points if at == x)) for x in sorted({x for x, _ in points})]


def store(runs: list[Result]) -> str:
    lines = {
        "PingPong": medians([(run["cells"], run["read_us"] + run["write_us"]) for run in runs]),
        "rostl": medians([(run["peer_cells"], run["peer_us"]) for run in runs]),
        "Paper's PONG (SGX)": PAPER_PONG,
        "EnigMap (SGX)": PAPER_ENIGMAP,
    }
    times = Axis("Microseconds for a write and a read", [10**power for power in range(6)], True)
    return chart(Axis("cells", [1e5, 1e6, 1e7], True), times, lines)


def rounds(runs: list[Result]) -> str:
    def name(run: Result) -> str:
        return f"{run['clients']:,} " + ("with files" if run["files"] else "after a lap" if run["full_lap"] else "clients")

    # Of several runs of one kind, the one with the slowest reply.
    runs = sorted(runs, key=lambda run: max(run["slowest_ms"]))
    lines = dict(sorted({name(run): list(enumerate(run["slowest_ms"])) for run in runs}.items()))
    last = max(run["rounds"] for run in runs)
    numbers = Axis("round", list(range(0, last + 10, 10)))
    return chart(numbers, from_zero("The slowest reply, in milliseconds", lines), lines)


def dialing(runs: list[Result]) -> str:
    (run,) = runs
    windows = [each["window_s"] for each in run["dialing"]]
    lines = {
        "PingPong, busiest hour": [(window, run["pingpong"]["mean_s"]) for window in windows],
        "Dialing, busiest hour": [(each["window_s"], each["busiest_hour"]["mean_s"]) for each in run["dialing"]],
        "Dialing, whole trace": [(each["window_s"], each["mean_s"]) for each in run["dialing"]],
    }
    delays = Axis("Mean seconds to delivery", [1, 10, 100, 1000, 10000], True)
    return chart(Axis("length of a conversation, in seconds", windows), delays, lines)


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(f"usage: {sys.argv[0]} RESULTS   (the plots go beside that file)")
    source = Path(sys.argv[1])
    results = [json.loads(line) for line in source.read_text().splitlines()]
    plots = {"sort": sort, "store": store, "round": rounds, "dialing": dialing}
    for name, plot in plots.items():
        runs = [result for result in results if result["benchmark"] == name]
        if not runs:
            sys.exit(f"{source} has no result of {name}")
        source.with_name(f"{name}.svg").write_text(plot(runs))


if __name__ == "__main__":
    main()
