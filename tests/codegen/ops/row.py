"""How an op and its inputs are described."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import torch

INTEGERS = (torch.uint8, torch.int8, torch.int16, torch.int32, torch.int64)
HALVES = (torch.float16, torch.bfloat16)
FLOATS = (*HALVES, torch.float32, torch.float64)
NON_FLOATS = (torch.bool, *INTEGERS)
DTYPES = (*NON_FLOATS, *FLOATS)
NAN, INF = math.nan, math.inf

Shape = tuple[int, ...]


@dataclass(frozen=True)
class Grid:
    """The values first, first + step, and so on."""

    first: float
    step: float
    count: int


# All of these are exact in bfloat16, so one float64 result serves the four floating-point types.
SIGNED = Grid(-63 / 16, 1 / 8, 64)
POSITIVE = Grid(5 / 16, 1 / 8, 24)
FINE = Grid(-255 / 64, 1 / 32, 256)  # For inputs that must be many, and free of ties.
SEEDS = Grid(-15 / 8, 1 / 4, 16)  # Incoming gradients.
WEIGHTS = Grid(1, 1 / 1024, 1024)  # Of a digest.


@dataclass(frozen=True)
class Input:
    shape: Shape
    reals: Grid = SIGNED
    integers: Grid = Grid(-7, 3, 6)
    dtype: torch.dtype | None = None  # None follows the dtype under test.
    grad: bool = True
    values: Sequence[float] | None = None  # In place of drawn ones.


Sample = Sequence[Input | Shape]


@dataclass(frozen=True)
class Row:
    """One op with its options. The C++ row of the same name makes the same call."""

    name: str
    call: Callable[..., Any]
    samples: Sequence[Sample] = ()  # Drawn away from kinks. The first also runs in the integer types and bool.
    edges: Sequence[Sample] = ()  # Ties, kinks and NaN, where finite differences say nothing.
    typed: Sequence[Sample] = ()  # Run in the dtypes that they name, and no other.
    specials: Sequence[Sample] = ()  # Typed and elementwise, without gradients.
    large: Sequence[Sample] = ()  # Stored as a recipe and a digest.
    refused: Sequence[torch.dtype] = ()  # Those that oneflow-mini refuses whether or not PyTorch does.
    differs: str = ""  # How the row departs from PyTorch on purpose.


def positive(*shape: int, grad: bool = True) -> Input:
    return Input(shape, POSITIVE, Grid(1, 1, 6), grad=grad)


def indices(count: int, *shape: int) -> Input:
    return Input(shape, integers=Grid(0, 1, count), dtype=torch.int64)


def given(values: Any, dtype: torch.dtype | None = None) -> Input:
    """A number, or nested lists of them."""
    data = torch.tensor(values, dtype=dtype or torch.float64)
    return Input(tuple(data.shape), dtype=dtype, values=data.flatten().tolist())


def name_of(dtype: torch.dtype) -> str:
    return str(dtype).removeprefix("torch.")
