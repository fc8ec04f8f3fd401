"""Runs contenders in turn, and reports them side by side."""

import json
import os
import statistics
import subprocess
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

OURS = "oneflow-mini"

Figures = Mapping[str, float]


def output_of(command: Sequence[str | Path], environment: Mapping[str, str] | None = None) -> str:
    """Standard error is shown only if the command fails."""
    result = subprocess.run(command, env={**os.environ, **(environment or {})}, capture_output=True, text=True)
    if result.returncode != 0:
        raise SystemExit(f"{command[0]} failed with status {result.returncode}:\n{result.stderr.strip()}")
    return result.stdout


def json_lines(output: str) -> list[dict[str, Any]]:
    """A launcher puts the rank before each."""
    return [json.loads(line[line.index("{") :]) for line in output.splitlines() if line.endswith("}")]


def launcher(build: Path, world_size: int) -> list[str | Path]:
    """What goes before a command to run it as that many processes."""
    return [build / "bin/oneflow", "launch", f"--nproc-per-node={world_size}"]


def alternate(contenders: Mapping[str, Callable[[], Figures]], rounds: int) -> dict[str, Figures]:
    """Each contender's median figures. Taking turns spreads the machine's drift over all of them."""
    runs = [{name: run() for name, run in contenders.items()} for _ in range(rounds)]
    return {name: {key: statistics.median(run[name][key] for run in runs) for key in runs[0][name]} for name in runs[0]}


def print_relative(results: Mapping[str, Figures], key: str, unit: str) -> None:
    ours = results[OURS][key]
    for name, figures in results.items():
        if name != OURS:
            theirs = figures[key]
            ratio = f"{theirs / ours:.2f} (= {theirs:.1f}{unit} / {ours:.1f}{unit})"
            print(f"  Relative speed: {ratio} against {name}", flush=True)
