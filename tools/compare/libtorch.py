"""The cost of small and large ops, and the compile time of a small program, beside libtorch."""

import argparse
import json
import os
import tempfile
import time
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from timing import OURS, Figures, alternate, output_of, print_relative
from torch.utils import cpp_extension

ROOT = Path(__file__).resolve().parents[2]
COMPILE = [os.environ.get("CXX", "c++"), "-std=c++20", "-O2"]
TORCH_INCLUDES = [f"-I{path}" for path in cpp_extension.include_paths()]


def op_times(program: Path) -> Figures:
    report = json.loads(output_of([program, "--benchmark_format=json"]))
    return {row["name"].split("/min_time")[0]: row["real_time"] for row in report["benchmarks"]}


def compare_program(name: str, unit: str, arguments: argparse.Namespace) -> None:
    """Builds a source of tests/benchmarks against libtorch too, and runs both."""
    # conda's torch folder holds only links, and libtorch finds its dependencies from where it really lies.
    real = (Path(cpp_extension.library_paths()[0]) / "libtorch_cpu.so").resolve().parent
    torch_libraries = [real / f"lib{name}.so" for name in ("torch_cpu", "c10")]
    libraries = [*map(str, torch_libraries), f"-Wl,-rpath,{real},--allow-shlib-undefined", "-lbenchmark", "-pthread"]
    with tempfile.TemporaryDirectory() as folder:
        theirs = Path(folder) / name
        source = ROOT / f"tests/benchmarks/{name}.cc"
        output_of([*COMPILE, "-DLIBTORCH", *TORCH_INCLUDES, source, *libraries, "-o", theirs])
        programs = {OURS: arguments.build / "tests" / name, "libtorch": theirs}
        results = alternate({who: partial(op_times, path) for who, path in programs.items()}, arguments.rounds)
    for benchmark in results[OURS]:
        print(benchmark)
        print_relative(results, benchmark, unit)


def compile_time(source: Path, includes: Sequence[str]) -> Figures:
    start = time.perf_counter()
    output_of([*COMPILE, *includes, "-c", source, "-o", os.devnull], {"CCACHE_DISABLE": "1"})
    return {"seconds": time.perf_counter() - start}


def compare_compiling(arguments: argparse.Namespace) -> None:
    includes = [f"-I{ROOT / layer / 'include'}" for layer in ("oneflow_core", "functional", "api")]
    contenders = {
        OURS: partial(compile_time, ROOT / "docs/examples/02_training.cc", includes),
        "libtorch": partial(compile_time, ROOT / "tests/benchmarks/libtorch_training.cpp", TORCH_INCLUDES),
    }
    print("Compiling a small training program:", " ".join(COMPILE), "-c", flush=True)
    print_relative(alternate(contenders, arguments.rounds), "seconds", "s")
