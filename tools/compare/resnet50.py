"""The ResNet50 step beside PyTorch, as installed and tuned."""

import argparse
import ctypes.util
import json
import sys
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path

import torch
from timing import OURS, Figures, alternate, json_lines, launcher, output_of, print_relative

IMAGES_PER_RUN = 24
LEAST_STEPS = 3


def measure(command: Sequence[str | Path], environment: Mapping[str, str] | None = None) -> Figures:
    result = json_lines(output_of(command, environment))[0]
    return {key: result[key] for key in ("median_ms", "peak_rss_mib")}


def compare(arguments: argparse.Namespace) -> None:
    tcmalloc = ctypes.util.find_library("tcmalloc_minimal")
    if tcmalloc is None:
        raise SystemExit("tuned PyTorch needs tcmalloc, and libtcmalloc_minimal is not installed")
    ours = [arguments.build / "bin/resnet50_benchmark", "--json", "--device", "cpu"]
    ours += ["--no-fuse"] * arguments.no_fuse
    theirs = [sys.executable, str(Path(__file__).with_name("pytorch_step.py"))]
    probe = json.loads(output_of([*ours, "--batch", "1", "--times", "1", "--warmup", "0", "--forward-only"]))
    ranks = arguments.world_size
    threads = arguments.threads or max(probe["threads"] // (ranks or 1), 1)
    print(f"{probe['hardware']}, {threads} threads, {probe['cpu_capability']}; PyTorch {torch.__version__}")
    if ranks:
        print(f"DDP on {ranks} ranks, each with that many threads. Peak memory is that of rank 0's process.")
        ours = [*launcher(arguments.build, ranks), *ours] if arguments.processes else ours

    for batch in arguments.batch:
        times = arguments.times or max(IMAGES_PER_RUN // batch, LEAST_STEPS)
        flags = [f"--batch={batch}", f"--times={times}", f"--warmup={arguments.warmup}", f"--threads={threads}"]
        flags += ["--forward-only"] * arguments.forward_only
        flags += [f"--world-size={ranks}"] if ranks else []
        print(f"ResNet50, input_shape=[{batch}, 3, 224, 224], {arguments.rounds} rounds of {times} steps", flush=True)
        contenders = {
            OURS: partial(measure, [*ours, *flags]),
            "PyTorch as installed": partial(measure, [*theirs, *flags]),
            "PyTorch tuned": partial(measure, [*theirs, *flags, "--tuned"], {"LD_PRELOAD": tcmalloc}),
        }
        results = alternate(contenders, arguments.rounds)
        print_relative(results, "median_ms", "ms")
        peaks = (f"{figures['peak_rss_mib']:.0f} MiB for {name}" for name, figures in results.items())
        print("  Peak memory:", ", ".join(peaks))
