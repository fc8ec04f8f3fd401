"""The rows for activation.h, masking.h and sampling.h."""

from dataclasses import replace
from functools import partial

import torch
from torch.nn import functional

from .row import FINE, INF, NAN, NON_FLOATS, Grid, Input, Row, given

LARGE = (7, 113, 127)


def activation_rows() -> list[Row]:
    def row(name: str, **options: object) -> Row:
        call = partial(getattr(functional, name.split("/")[0]), **options)
        samples = [[(2, 3)], [Input((1, 2, 2, 4), Grid(-63 / 8, 1 / 4, 64))], [()], [(0, 2)]]
        edges = [[given([0, 3, -3, 6, 1 / 1024, -1 / 1024, 12, -12, 20, 21, 100, -100, 1024, -1024])]]
        return Row(name, call, samples, edges, large=[[LARGE]], refused=NON_FLOATS)

    plain = ("gelu", "silu", "mish", "relu6", "hardswish", "leaky_relu", "elu", "softplus")
    return [
        *map(row, plain),
        replace(
            row("hardsigmoid"),
            call=lambda x: functional.relu6(x + 3) / 6,
            differs="the float64 gradient is 1/6, where PyTorch rounds that to float32",
        ),
        row("gelu/tanh", approximate="tanh"),
        row("leaky_relu/slope", negative_slope=-0.25),
        row("elu/alpha", alpha=0.5),
        row("softplus/beta", beta=-2),
    ]


def masking_rows() -> list[Row]:
    def mask(*shape: int) -> Input:
        return Input(shape, integers=Grid(0, 1, 2), dtype=torch.bool)

    def clamp(name: str, low: float | None, high: float | None) -> Row:
        edges = [[given([-2, -1, 0, 1, 2, INF, -INF, NAN])]]
        call = partial(torch.clamp, min=low, max=high)
        return Row(name, call, [[(2, 3)], [()], [(0, 2)]], edges, large=[[LARGE]])

    triangles = [[(3, 3)], [(2, 2, 4)], [(4, 2)], [(0, 2)]]
    fills = [[(2, 3), mask(2, 3)], [(2, 2, 3), mask(2, 1)], [(3,), mask(2, 3)], [(), mask()]]
    return [
        Row("masked_fill", lambda x, where: x.masked_fill(where, 2.5), fills, large=[[LARGE, mask(113, 127)]]),
        clamp("clamp", 1, 2),
        clamp("clamp/min", -1.0, None),
        clamp("clamp/max", None, 1),
        clamp("clamp/crossed", 1.5, 0.5),
        Row("tril", torch.tril, triangles, [[given([[1, NAN], [INF, 2]])]], large=[[LARGE]]),
        Row("tril/below", partial(torch.tril, diagonal=-1), triangles),
        Row("triu", partial(torch.triu, diagonal=1), triangles),
    ]


def sampling_rows() -> list[Row]:
    """The C++ rows combine their draws so that the result does not depend on them."""
    samples = [[(2, 3)], [(2, 5, 3)], [()], [(0, 2)]]
    return [
        Row("dropout", lambda x: 2 * x, samples, large=[[LARGE]], refused=NON_FLOATS),
        Row("dropout/all", partial(functional.dropout, p=1), samples, refused=NON_FLOATS),
        Row(
            "multinomial",
            lambda x: torch.multinomial((x == x.amax(-1, True)).double(), 2, True),
            [[Input((2, 3), FINE)], [Input((9,), FINE)], [(2, 1)]],
            refused=NON_FLOATS,
        ),
    ]
