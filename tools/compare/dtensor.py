"""Boxing between threads and between processes, beside PyTorch's DTensor over Gloo."""

import argparse
import sys
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from timing import Figures, alternate, json_lines, launcher, output_of

SIZES = [64, 64 << 20]


def measure(command: Sequence[str | Path]) -> Figures:
    return {f"{line['case']}, {line['bytes']} bytes": line["median_us"] for line in json_lines(output_of(command))}


def compare(arguments: argparse.Namespace) -> None:
    world_size = arguments.world_size or 2
    flags = [f"--world-size={world_size}", "--bytes", *map(str, SIZES)]
    ours = [arguments.build / "bin/oneflow", "bench", "boxing", "--json", "--device=cpu", *flags]
    commands: dict[str, list[str | Path]] = {
        "threads": ours,
        "processes": [*launcher(arguments.build, world_size), *ours],
        "DTensor": [sys.executable, Path(__file__).with_name("pytorch_boxing.py"), *flags],
    }
    print(f"Boxing on {world_size} ranks, {arguments.rounds} rounds; relative speed against DTensor", flush=True)
    results = alternate({name: partial(measure, command) for name, command in commands.items()}, arguments.rounds)
    for case, theirs in results.pop("DTensor").items():
        print(case)
        for name, figures in results.items():
            print(f"  {name}: {theirs / figures[case]:.2f} (= {theirs:.2f}us / {figures[case]:.2f}us)")
