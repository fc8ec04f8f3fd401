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

IMAGES_PER_RUN = {"cpu": 24, "cuda": 1600}
LEAST_STEPS = 3
PEAK_KEY = {"cpu": "peak_rss_mib", "cuda": "peak_tensor_mib"}
OURS_CAPTURED = f"{OURS} as a graph"
THEIRS_CAPTURED = "PyTorch tuned, as a graph"


def measure(device: str, command: Sequence[str | Path], environment: Mapping[str, str] | None = None) -> Figures:
    result = json_lines(output_of(command, environment))[0]
    return {"median_ms": result["median_ms"], "peak_mib": result[PEAK_KEY[device]]}


def tuned_environment(device: str) -> dict[str, str]:
    if device == "cuda":
        return {}
    tcmalloc = ctypes.util.find_library("tcmalloc_minimal")
    if tcmalloc is None:
        raise SystemExit("tuned PyTorch needs tcmalloc, and libtcmalloc_minimal is not installed")
    return {"LD_PRELOAD": tcmalloc}


def report(results: dict[str, Figures]) -> None:
    eager = {name: figures for name, figures in results.items() if name not in (OURS_CAPTURED, THEIRS_CAPTURED)}
    print_relative(eager, "median_ms", "ms")
    if OURS_CAPTURED in results:
        print(f" {OURS_CAPTURED}:")
        peers = {name: figures for name, figures in results.items() if name != OURS_CAPTURED}
        print_relative({**peers, OURS: results[OURS_CAPTURED]}, "median_ms", "ms")
    print("  Peak memory:", "; ".join(f"{figures['peak_mib']:.0f} MiB for {name}" for name, figures in results.items()))


def compare(arguments: argparse.Namespace) -> None:
    device = arguments.device
    tuned = tuned_environment(device)
    ours = [arguments.build / "bin/resnet50_benchmark", "--json"]
    ours += ["--no-fuse"] * arguments.no_fuse
    theirs = [sys.executable, str(Path(__file__).with_name("pytorch_step.py"))]
    probe = json.loads(
        output_of([*ours, f"--device={device}", "--batch=1", "--times=1", "--warmup=0", "--forward-only"])
    )
    ranks = arguments.world_size
    threads = arguments.threads or max(probe["threads"] // (ranks or 1), 1)
    print(f"{probe['hardware']}, {threads} threads, {probe['cpu_capability']}; PyTorch {torch.__version__}")
    if ranks:
        print(f"DDP on {ranks} ranks, each with that many threads. Peak memory is that of rank 0's process.")
        ours = [*launcher(arguments.build, ranks), *ours] if arguments.processes else ours

    for batch in arguments.batch:
        times = arguments.times or max(IMAGES_PER_RUN[device] // batch, LEAST_STEPS)
        flags = [f"--batch={batch}", f"--times={times}", f"--warmup={arguments.warmup}", f"--threads={threads}"]
        flags += [f"--device={device}", f"--dtype={arguments.dtype}"]
        flags += ["--forward-only"] * arguments.forward_only
        flags += [f"--world-size={ranks}"] if ranks else []
        work = f"ResNet50 {arguments.dtype}, input_shape=[{batch}, 3, 224, 224]"
        print(f"{work}, {arguments.rounds} rounds of {times} steps", flush=True)
        contenders = {
            OURS: partial(measure, device, [*ours, *flags]),
            "PyTorch as installed": partial(measure, device, [*theirs, *flags]),
            "PyTorch tuned": partial(measure, device, [*theirs, *flags, "--tuned"], tuned),
        }
        if arguments.dtype == "bfloat16":
            contenders["PyTorch with channels-last"] = partial(measure, device, [*theirs, *flags, "--channels-last"])
        if device == "cuda":
            contenders[OURS_CAPTURED] = partial(measure, device, [*ours, *flags, "--graph"])
            contenders[THEIRS_CAPTURED] = partial(measure, device, [*theirs, *flags, "--tuned", "--graph"])
        report(alternate(contenders, arguments.rounds))
