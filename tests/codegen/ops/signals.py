"""The rows for 1-dim and transposed convolution, interpolation, and the elementwise losses."""

from functools import partial
from typing import Any

import torch
from torch.nn import functional

from .row import FINE, NON_FLOATS, Grid, Input, Row, Sample, given, positive

CHANCES = Grid(5 / 32, 1 / 32, 23)


def row(name: str, samples: list[Sample], large: Any = (), edges: Any = (), **options: Any) -> Row:
    call = partial(getattr(functional, name.split("/")[0]), **options)
    return Row(name, call, samples, edges, large=large, refused=NON_FLOATS)


def convolution_rows() -> list[Row]:
    transposed: list[Sample] = [[(2, 2, 2, 3), (2, 3, 2, 2), (3,)], [(2, 2, 2), (2, 1, 1, 3)]]
    transposed += [[(0, 2, 2, 2), (2, 1, 2, 2)]]
    return [
        row("conv1d", [[(2, 2, 4), (3, 2, 2), (3,)], [(2, 3), (1, 2, 3)]], [[(3, 35, 1021), (37, 35, 3), (37,)]]),
        row("conv1d/options", [[(1, 4, 7), (2, 2, 2)]], stride=2, padding=1, dilation=3, groups=2),
        row("conv_transpose2d", transposed, [[(2, 64, 29, 31), (64, 48, 3, 3), (48,)]]),
        row(
            "conv_transpose2d/strided",
            [[(1, 2, 2, 3), (2, 2, 3, 4), (2,)]],
            [[(2, 35, 29, 31), (35, 33, 3, 4)]],
            stride=(2, 3),
            padding=(1, 2),
            output_padding=(1, 2),
        ),
        row("conv_transpose2d/grouped", [[(1, 4, 2, 2), (4, 1, 2, 2), (2,)]], groups=2, dilation=(2, 1)),
        row("conv_transpose1d", [[(2, 2, 3), (2, 3, 3), (3,)], [(2, 2), (2, 1, 2)]], stride=2, padding=1),
    ]


def interpolation_rows() -> list[Row]:
    images: list[Sample] = [[(1, 2, 3, 4)], [(2, 1, 7, 1)], [(0, 2, 2, 2)]]
    large = [[(3, 37, 31, 33)]]
    return [
        row("interpolate", images, large, size=(5, 3)),
        row("interpolate/factor", [*images, [(2, 2, 3)]], scale_factor=2.5),
        row("interpolate/linear", [[(2, 2, 4)], [(1, 1, 1)]], size=7, mode="linear"),
        row("interpolate/bilinear", images, large, scale_factor=(1.5, 2.25), mode="bilinear"),
        row("interpolate/corners", images, size=(1, 6), mode="bilinear", align_corners=True),
        row("interpolate/bicubic", images, large, size=(13, 3), mode="bicubic"),
        row("interpolate/bicubic_corners", images, size=(4, 9), mode="bicubic", align_corners=True),
    ]


def loss_rows() -> list[Row]:
    def chances(*shape: int) -> Input:
        return Input(shape, CHANCES, Grid(0, 1, 2))

    def with_logits(x: torch.Tensor, target: torch.Tensor, *weights: torch.Tensor, **options: Any) -> torch.Tensor:
        named = dict(zip(("weight", "pos_weight"), weights, strict=False))
        return functional.binary_cross_entropy_with_logits(x, target, **named, **options)

    pairs: list[Sample] = [[shape, Input(shape, FINE)] for shape in ((2, 3), (), (0, 2))]
    weight = positive(3, grad=False)
    binary: list[Sample] = [[chances(2, 3), chances(2, 3)], [chances(2, 3), chances(2, 3), weight]]
    logits: list[Sample] = [[(2, 3), chances(2, 3)], [(2, 3), chances(2, 3), weight, weight]]
    certain = [[given([0, 1]), Input((2,), values=[0, 1], grad=False)]]
    extreme = [[given([0, 1024, -1024, 1024]), given([0.25, 1, 0, 0])]]
    name = "binary_cross_entropy_with_logits"
    return [
        row("mse_loss", pairs, [[(101, 1001), (101, 1001)]]),
        row("mse_loss/none", pairs, reduction="none"),
        row("l1_loss", pairs, edges=[[given([1, 2]), given([1, 0])]]),
        row("l1_loss/sum", pairs, reduction="sum"),
        row("binary_cross_entropy", binary, edges=certain),
        row("binary_cross_entropy/none", binary, reduction="none"),
        Row(name, with_logits, logits, extreme, refused=NON_FLOATS),
        Row(f"{name}/sum", partial(with_logits, reduction="sum"), logits, refused=NON_FLOATS),
    ]
