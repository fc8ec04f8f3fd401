"""The time and memory that loading ResNet50's .pth takes, and a file ten times as large, beside torch.load."""

import argparse
import json
import tempfile
import time
from functools import partial
from pathlib import Path

import torch
import torchvision
from timing import OURS, Figures, alternate, output_of, print_relative


def ours(program: Path, path: Path) -> Figures:
    figures: Figures = json.loads(output_of([program, path]))
    return figures


def theirs(path: Path) -> Figures:
    start = time.perf_counter()
    state = torch.load(path, weights_only=True)
    milliseconds = (time.perf_counter() - start) * 1000
    del state  # Freeing is not timed.
    return {"ms": milliseconds}


def compare(arguments: argparse.Namespace) -> None:
    weights = torchvision.models.resnet50().state_dict()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "resnet50.pth"
        for copies in (1, 10):
            torch.save(
                {f"{copy}.{name}": value.clone() for copy in range(copies) for name, value in weights.items()}, path
            )
            theirs(path)  # Its first call imports modules.
            contenders = {
                OURS: partial(ours, arguments.build / "tests/checkpoint_probe", path),
                "torch.load": partial(theirs, path),
            }
            results = alternate(contenders, arguments.rounds)
            size, growth = results[OURS]["bytes"], results[OURS]["growth"]
            print(f"{copies} x ResNet50, {size / 1e6:.0f} MB: peak memory grows by {growth / size:.3f} times that")
            print_relative(results, "ms", "ms")
