#!/usr/bin/env python3
"""Turns the JSON of races against other engines into Markdown tables, and a bar chart."""

import argparse
import json
from pathlib import Path
from statistics import geometric_mean

# By model, then engine, then figure. An engine that failed on a model is absent.
Race = dict[str, dict[str, dict[str, float]]]

ENGINES = {
    "paddle2": "Paddle 2, plain",
    "paddle2-onednn": "Paddle 2",
    "paddle3": "Paddle 3, plain",
    "paddle3-onednn": "Paddle 3",
    "ov": "OpenVINO",
    "ort": "ONNX Runtime",
    "skiff": "Skiff",
}
PEERS = [engine for engine in ENGINES if engine != "skiff"]
PADDLES = [engine for engine in PEERS if engine.startswith("paddle")]

# Each of these shows on both white and near-black, since the chart has no background of its own.
INK = "#768390"
BARS = [
    ("Paddle", PADDLES, "#a9b1ba"),
    ("ONNX Runtime", ["ort"], "#66717d"),
    ("OpenVINO", ["ov"], "#cf9a4a"),
    ("Skiff", ["skiff"], "#2f81f7"),
]


def read_race(path: Path) -> Race:
    race: Race = json.loads(path.read_text())
    if not race:
        raise ValueError(f"{path} has no models")
    for model, engines in race.items():
        if "skiff" not in engines or best(race, model, PEERS) is None:
            raise ValueError(f"{path} does not have both Skiff and a peer for {model}")
    return race


def best(race: Race, model: str, engines: list[str], figure: str = "median_ms") -> float | None:
    return min((race[model][name][figure] for name in engines if name in race[model]), default=None)


def speedup(race: Race, model: str, engines: list[str], rivals: list[str]) -> float | None:
    ours, theirs = best(race, model, engines), best(race, model, rivals)
    return theirs / ours if ours and theirs else None


def three_digits(value: float | None) -> str:
    if value is None:
        return "fails"
    return f"{value:.0f}" if value >= 99.95 else f"{value:#.3g}"


def markdown(titles: list[str], rows: list[list[str]]) -> str:
    lines = [f"| {' | '.join(cells)} |" for cells in [titles, *rows]]
    lines.insert(1, "|---|" + "--:|" * (len(titles) - 1))
    return "\n".join(lines)


def speed_table(race: Race) -> str:
    engines = [name for name in ENGINES if any(name in ran for ran in race.values())]
    titles = ["Model", *(ENGINES[name] for name in engines)]
    rows = [
        [f"`{model}`", *(three_digits(best(race, model, [name])) for name in engines)]
        for model in race
    ]
    means = ["Geometric mean", *[""] * len(engines)]
    for title, rivals in (("Against Paddle", PADDLES), ("Against the fastest", PEERS)):
        ratios = [speedup(race, model, ["skiff"], rivals) for model in race]
        if not any(ratios):
            continue
        titles.append(title)
        for row, ratio in zip(rows, ratios, strict=True):
            row.append(f"{ratio:.2f}" if ratio else "")
        means.append(f"**{geometric_mean(filter(None, ratios)):.2f}**")
    return markdown(titles, [*rows, means])


def footprint_table(race: Race) -> str:
    titles = ["Model", "First answer, ms", "The quickest peer"]
    titles += ["Peak memory, MiB", "The leanest peer"]
    columns = [(who, what) for what in ("first_answer_ms", "peak_mb") for who in (["skiff"], PEERS)]
    rows = [
        [f"`{model}`", *(three_digits(best(race, model, *column)) for column in columns)]
        for model in race
    ]
    return markdown(titles, rows)


def draw_chart(race: Race, path: Path) -> None:
    # Here, so that the tables need only the standard library.
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    colours = ("text.color", "axes.edgecolor", "xtick.color", "ytick.color")
    # The salt, and leaving out the date, make the same figures give the same file.
    with rc_context({**dict.fromkeys(colours, INK), "font.size": 10, "svg.hashsalt": "skiff"}):
        figure = Figure(figsize=(9, 3.4), layout="constrained")
        axes = figure.subplots()
        width = 0.8 / len(BARS)
        for slot, (label, engines, colour) in enumerate(BARS):
            speeds = [speedup(race, model, engines, PEERS) or 0 for model in race]
            if not any(speeds):
                continue
            places = [i + (slot - (len(BARS) - 1) / 2) * width for i in range(len(race))]
            axes.bar(places, speeds, 0.9 * width, label=label, color=colour)
            for x, speed in zip(places, speeds, strict=True):
                if not speed:
                    axes.text(x, 0.04, "fails", ha="center", rotation=90, size=8)
                elif label == "Skiff":
                    y = max(speed, 1) + 0.04
                    axes.text(x, y, f"{speed:.2f}×", ha="center", color=colour, weight="bold")
        axes.axhline(1, color=INK, linewidth=0.8, linestyle=(0, (4, 4)), zorder=0)
        axes.set_xticks(range(len(race)), list(race))
        axes.set_yticks([0, 1], ["0", "1×"])
        axes.tick_params(length=0)
        axes.margins(x=0.02, y=0.14)
        axes.spines[["top", "right", "left"]].set_visible(False)
        axes.set_title("Speed on one thread, relative to the fastest other engine", loc="left")
        figure.legend(loc="outside lower center", ncols=len(BARS), frameon=False)
        figure.savefig(path, transparent=True, metadata={"Date": None})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("one_thread", type=Path, help="the race on one thread")
    parser.add_argument("two_threads", type=Path, nargs="?", help="the race on two")
    parser.add_argument("--chart", type=Path, help="draw the first race here: .svg or .png")
    options = parser.parse_args()
    try:
        race = read_race(options.one_thread)
        sections = [("One thread", speed_table(race))]
        if options.two_threads:
            sections.append(("Two threads", speed_table(read_race(options.two_threads))))
        sections.append(("Start-up and memory", footprint_table(race)))
        if options.chart:
            draw_chart(race, options.chart)
    except (ImportError, OSError, ValueError) as error:
        parser.exit(1, f"{parser.prog}: {error}\n")
    print("\n\n".join(f"## {title}\n\n{table}" for title, table in sections))


if __name__ == "__main__":
    main()
