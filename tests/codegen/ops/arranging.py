"""The rows for the ops that cut, join, move, scatter and sort."""

from functools import partial
from typing import Any

import torch
from torch.nn import functional

from .row import FINE, INF, NAN, NON_FLOATS, Input, Row, Sample, given, indices

LARGE = (7, 113, 127)


def moving_rows() -> list[Row]:
    def pad(name: str, amounts: list[int], samples: list[Sample], **options: Any) -> Row:
        def call(x: torch.Tensor) -> torch.Tensor:
            if "mode" not in options:
                return functional.pad(x, amounts, **options)
            return functional.pad(x.double(), amounts, **options).to(x.dtype)  # PyTorch lacks some dtypes.

        return Row(name, call, samples, large=[[LARGE]])

    def scatter(dim: int, x: torch.Tensor, index: torch.Tensor, source: torch.Tensor) -> torch.Tensor:
        corner = tuple(slice(size) for size in index.shape)  # PyTorch's gradient needs it.
        return x.scatter_add(dim, index, source[corner])

    images: list[Sample] = [[(1, 3, 4)], [(2, 1, 3, 3)]]
    scatters: list[Sample] = [[(2, 3), indices(3, 2, 4), (2, 4)], [(3, 2), indices(2, 2, 1), (3, 3)]]
    scatters += [[(2, 3), indices(3, 2, 0), (2, 0)]]
    lookups: list[Sample] = [[indices(4, 2, 3), (4, 2)], [indices(2, 5), (2, 3)], [indices(3), (3, 2)]]
    lookups += [[indices(3, 0, 2), (3, 2)]]
    return [
        Row("stack", lambda *x: torch.stack(x, -2), [[(2, 3), (2, 3)], [(2,), (2,), (2,)], [(0, 2)]]),
        Row("split", lambda x: torch.split(x, 2, -1), [[(2, 5)], [(4,)], [(2, 0)]]),
        Row("split/lengths", lambda x: torch.split(x, [1, 0, 2]), [[(3, 2)]]),
        Row("chunk", lambda x: torch.chunk(x, 3, -1), [[(2, 7)], [(4,)], [(2, 0)]]),
        pad("pad", [1, 2], [[(2, 3)], [(2,)], [(2, 0)]]),
        pad("pad/cropping", [-1, 2, 1, -2], [[(3, 3)], [(2, 2, 1)]], value=1),
        pad("pad/reflect", [2, 1, 0, 2], images, mode="reflect"),
        pad("pad/replicate", [4, 1, 0, 2], images, mode="replicate"),
        pad("pad/circular", [3, 1, 0, 2], images, mode="circular"),
        Row("roll", lambda x: torch.roll(x, (1, -7), (1, -1)), [[(2, 3, 4)], [(2, 4)], [(2, 0, 1)]], large=[[LARGE]]),
        Row("roll/flat", lambda x: torch.roll(x, 2), [[(2, 3)], [()]]),
        Row("scatter_add", partial(scatter, 1), scatters, large=[[(113, 127), indices(127, 113, 901), (113, 901)]]),
        Row("scatter_add/first", partial(scatter, 0), [[(3, 2), indices(3, 4, 2), (4, 2)], [(), indices(1), ()]]),
        Row("embedding", functional.embedding, lookups, large=[[indices(113, 7, 131), (113, 127)]]),
        Row("embedding/padded", partial(functional.embedding, padding_idx=-1), [[indices(3, 2, 3), (4, 2)]], lookups),
    ]


def sequence_rows() -> list[Row]:
    def ordered(dim: int, descending: bool, count: int | None, x: torch.Tensor) -> Any:
        """PyTorch's topk leaves the order of ties open."""
        values, positions = torch.sort(x, dim=dim, descending=descending, stable=True)
        return (values, positions) if count is None else (values.narrow(dim, 0, count), positions.narrow(dim, 0, count))

    lines: list[Sample] = [[Input(shape, FINE)] for shape in ((2, 5), (3, 2, 3), (7,))]
    empty: list[Sample] = [[()], [(0, 2)], [(2, 0)]]
    ties: list[Sample] = [[given([[1, NAN, -0.0, 0, 1, -INF, -0.0, INF, NAN, -1]] * 2)]]
    extremes: list[Sample] = [[given([[2**63 - 1, -(2**63), 2**63 - 2, 0]] * 2, torch.int64)]]
    return [
        Row("sort", partial(ordered, -1, False, None), lines + empty, ties, extremes, large=[[(67, 1531)]]),
        Row("sort/descending", partial(ordered, 0, True, None), lines, ties),
        Row("argsort", lambda x: ordered(-1, True, None, x)[1], lines + empty, ties),
        Row("topk", partial(ordered, -1, True, 2), lines, ties, extremes, large=[[(67, 1531)]]),
        Row("topk/smallest", partial(ordered, 0, False, 1), lines, ties),
        Row("cumsum", partial(torch.cumsum, dim=-1), lines + empty, typed=extremes, large=[[(3, 33_391)]]),
        Row("cumsum/first", partial(torch.cumsum, dim=0), lines, large=[[(331, 317)]]),
        Row("var", torch.var, [[(2, 3)], [(2,)]], large=[[LARGE]], refused=NON_FLOATS),
        Row(
            "var/dims",
            partial(torch.var, dim=(0, -1), correction=0, keepdim=True),
            [[(2, 2, 3)], [(1, 1)], [(2, 0, 2)]],
            large=[[LARGE]],
            refused=NON_FLOATS,
        ),
    ]
