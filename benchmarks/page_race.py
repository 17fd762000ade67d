#!/usr/bin/env python3
"""Times a whole page of rapidocr-paddle on Skiff and on Paddle, and of rapidocr-onnxruntime.

benchmarks/page_race.py PICTURE --skiff PYTHON --paddle PYTHON --onnxruntime PYTHON
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import TypedDict

# Every setting is the client's default.
CLIENT = """
import importlib, json, resource, sys, time

client, picture, pages, launched = sys.argv[1:]
ocr = importlib.import_module(client).RapidOCR()
lines = [text for _, text, _ in ocr(picture)[0] or []]
first_page = time.monotonic() - float(launched)
page, cpu = [], []
for _ in range(int(pages)):
    start, cpu_start = time.monotonic(), time.process_time()
    ocr(picture)
    page.append(time.monotonic() - start)
    cpu.append(time.process_time() - cpu_start)
peak_mib = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
print(json.dumps(dict(lines=lines, first_page=first_page, page=page, cpu=cpu, peak_mib=peak_mib)))
"""


class Round(TypedDict):
    lines: list[str]
    first_page: float
    page: list[float]
    cpu: list[float]
    peak_mib: float


def run(command: list[str]) -> Round:
    done = subprocess.run([*command, str(time.monotonic())], capture_output=True, text=True)
    if done.returncode != 0:
        sys.exit(f"{command[0]} failed:\n{done.stdout}{done.stderr}")
    result: Round = json.loads(done.stdout.splitlines()[-1])
    return result


def report(rounds: dict[str, list[Round]]) -> None:
    median = statistics.median
    print("| Engine | Page, ms | Times Skiff's | Rounds | CPU, ms | First page, s | Peak, MiB |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    for name, results in rounds.items():
        ratios = [
            median(result["page"]) / median(own["page"])
            for result, own in zip(results, rounds["Skiff"], strict=True)
        ]
        cells = [
            name,
            f"{1000 * median(median(each['page']) for each in results):.0f}",
            f"{median(ratios):.2f}",
            f"{min(ratios):.2f} to {max(ratios):.2f}",
            f"{1000 * median(median(each['cpu']) for each in results):.0f}",
            f"{median(each['first_page'] for each in results):.2f}",
            f"{max(each['peak_mib'] for each in results):.0f}",
        ]
        print(f"| {' | '.join(cells)} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("picture")
    for flag, packages in (
        ("--skiff", "rapidocr-paddle and Skiff"),
        ("--paddle", "rapidocr-paddle and Paddle"),
        ("--onnxruntime", "rapidocr-onnxruntime"),
    ):
        parser.add_argument(flag, required=True, metavar="PYTHON", help=f"one that has {packages}")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--pages", type=int, default=4, help="in a round, after the first")
    arguments = parser.parse_args()

    with tempfile.TemporaryDirectory() as folder:
        client = Path(folder) / "client.py"
        client.write_text(CLIENT)
        commands = {
            "Skiff": [arguments.skiff, "-m", "skiff.as_paddle", str(client), "rapidocr_paddle"],
            "Paddle": [arguments.paddle, str(client), "rapidocr_paddle"],
            "ONNX Runtime": [arguments.onnxruntime, str(client), "rapidocr_onnxruntime"],
        }
        rounds: dict[str, list[Round]] = {name: [] for name in commands}
        # They take turns, so that a change in the machine's load touches all of them. Each turn is
        # a new process, so that no engine's idle threads spin through another's.
        for _ in range(arguments.rounds):
            for name, command in commands.items():
                rounds[name].append(run([*command, arguments.picture, str(arguments.pages)]))
            own, wanted = rounds["Skiff"][-1]["lines"], rounds["Paddle"][-1]["lines"]
            if own != wanted:
                sys.exit(f"Skiff read {own},\nbut Paddle read {wanted}")
    report(rounds)


if __name__ == "__main__":
    main()
