"""The rows for linear.h, norm.h, pooling.h and loss.h."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import torch
from torch.nn import functional

from .row import FINE, INF, NAN, NON_FLOATS, Grid, Input, Row, Sample, Shape, given, indices, positive

FLOATS_ONLY = "integers are refused"


def linear_rows() -> list[Row]:
    def conv(name: str, samples: list[Sample], large: list[Sample], **options: Any) -> Row:
        return Row(
            name, partial(functional.conv2d, **options), samples, large=large, refused=NON_FLOATS, differs=FLOATS_ONLY
        )

    products: list[Sample] = [[(2, 3), (3, 4)], [(3,), (3,)], [(3,), (3, 2)], [(2, 3), (3,)], [(2, 2, 3), (3, 2)]]
    products += [[(2, 3), (2, 3, 2)], [(2, 1, 2, 2), (3, 2, 1)], [(3,), (2, 3, 2)], [(2, 2, 3), (3,)]]
    products += [[(0, 2), (2, 3)], [(2, 0), (0, 3)], [(0, 2, 2), (2, 1)], [(0,), (0,)]]
    affine: list[Sample] = [[(2, 3), (4, 3), (4,)], [(3,), (2, 3), (2,)], [(2, 2, 3), (2, 3), (2,)], [(2, 3), (2, 3)]]
    affine += [[(0, 3), (2, 3), (2,)], [(2, 0), (2, 0), (2,)]]
    plain: list[Sample] = [[(1, 2, 3, 3), (2, 2, 2, 2), (2,)], [(2, 3, 2, 2), (2, 3, 1, 1)], [(2, 3, 4), (1, 2, 3, 2)]]
    plain += [[(0, 2, 3, 3), (2, 2, 2, 2), (2,)]]
    image = (3, 35, 31, 33)
    return [
        Row("matmul", torch.matmul, products, large=[[(1499, 67), (67, 35)], [(7, 113, 127), (7, 127, 19)]]),
        Row("linear", functional.linear, affine, large=[[(7, 113, 127), (35, 127), (35,)]]),
        conv("conv2d", plain, [[image, (19, 35, 1, 1), (19,)]]),
        conv("conv2d/same", [[(1, 2, 3, 3), (2, 2, 3, 3)]], [[(2, 64, 29, 31), (64, 64, 3, 3)]], padding=1),
        conv(
            "conv2d/strided",
            [[(2, 1, 5, 6), (2, 1, 3, 2), (2,)], [(1, 2, 1, 1), (1, 2, 1, 1)]],
            [[(3, 3, 105, 107), (9, 3, 7, 7)]],
            stride=(2, 3),
            padding=(1, 2),
        ),
        conv("conv2d/dilated", [[(1, 2, 5, 4), (2, 2, 2, 3)]], [], dilation=(3, 2), padding=(0, 1)),
        conv(
            "conv2d/grouped",
            [[(1, 4, 2, 3), (6, 2, 2, 2), (6,)], [(2, 2, 3, 3), (2, 1, 2, 2)], [(2, 3, 3), (4, 1, 2, 2), (4,)]],
            [[(3, 34, 31, 33), (6, 17, 3, 3), (6,)]],
            groups=2,
        ),
    ]


def norm_rows() -> list[Row]:
    """Inputs come as x, running mean, running variance, weight, bias, residual; the last ones may be missing."""

    def norm(fused: bool, training: bool, x: torch.Tensor, *rest: torch.Tensor, **options: Any) -> Any:
        mean, var, weight, bias, residual = (*rest, *[None] * 5)[:5]
        y = functional.batch_norm(x, mean, var, weight, bias, training, **options)
        if fused:
            y = torch.relu(y if residual is None else y + residual)
        return (y, *rest[:2])

    def inputs(shape: Shape, count: int = 5) -> list[Input]:
        """The residual is on a finer grid than the bias, so that their sum is never at ReLU's kink."""
        channels = shape[1:2]
        statistics = [Input(channels, grad=False), positive(*channels, grad=False)]
        return [Input(shape), *statistics, Input(channels), Input(channels), Input(shape, FINE)][:count]

    def mixed(dtype: torch.dtype, count: int) -> Sample:
        specs = inputs((3, 2, 2), count)
        return [replace(spec, dtype=torch.float32 if len(spec.shape) == 1 else dtype) for spec in specs]

    def row(name: str, fused: bool, training: bool, count: int, large: list[Shape]) -> Row:
        shapes = [(2, 2, 2, 2), (4, 3), (2, 2, 3), (1, 2, 2, 1, 2), (0, 2, 2, 2), *([] if training else [(1, 2)])]
        samples = [inputs(shape, count) for shape in shapes]
        if count == 5:
            samples += [inputs((3, 2, 2), each) for each in ((1, 3, 4) if training else (3, 4))]
        typed = [mixed(torch.bfloat16, count), mixed(torch.float16, count)] if not fused else []
        call = partial(norm, fused, training)
        return Row(name, call, samples, typed=typed, large=[inputs(shape, count) for shape in large])

    image = (3, 37, 31, 33)
    offset = [Input((5, 2, 3), Grid(224, 1, 32)), *inputs((5, 2, 3))[1:]]  # The mean is far above the deviation.
    return [
        row("batch_norm/train", False, True, 5, [image, (33_391, 3), (7, 2053, 7)]),
        row("batch_norm/eval", False, False, 5, [image]),
        Row("batch_norm/options", partial(norm, False, True, momentum=0.75, eps=0.5), [inputs((3, 2, 2)), offset]),
        row("batch_norm_add_relu/train", True, True, 6, [image]),
        row("batch_norm_add_relu/eval", True, False, 6, [image]),
        row("batch_norm_add_relu/train_no_residual", True, True, 5, [image]),
        row("batch_norm_add_relu/eval_no_residual", True, False, 5, [image]),
    ]


def pooling_rows() -> list[Row]:
    ties = given([[[1, 1, 0, 2, 2], [1, 0, 0, 2, 2], [3, 3, 3, 3, 3], [0, 3, 0, 3, 0]]])
    not_finite = given([[[-INF, -INF, -INF, 1, 2], [-INF, -INF, -INF, 2, 1], [-INF] * 3 + [1, 1], [0, 1, 1, 1, NAN]]])

    def pool(name: str, large: bool = False, **options: Any) -> Row:
        function: Callable[..., Any] = getattr(functional, name.split("/")[0])
        shapes = [(1, 2, 5, 6), (1, 4, 5), (0, 2, 4, 5)]
        return Row(
            name,
            partial(function, **options),
            [[Input(shape, FINE)] for shape in shapes],
            edges=[[ties], [not_finite]] if "max" in name else [],
            large=[[(3, 37, 31, 33)]] if large else [],
            refused=NON_FLOATS,
            differs="" if "adaptive" in name else FLOATS_ONLY,
        )

    return [
        pool("max_pool2d", kernel_size=2),
        pool("max_pool2d/overlapping", True, kernel_size=3, stride=2, padding=1),
        pool("max_pool2d/dilated", kernel_size=(2, 3), stride=(1, 2), padding=(0, 1), dilation=2),
        pool("max_pool2d/ceil_mode", kernel_size=(2, 3), stride=2, padding=(1, 0), ceil_mode=True),
        pool("avg_pool2d", kernel_size=2),
        pool("avg_pool2d/overlapping", True, kernel_size=3, stride=2, padding=1),
        pool("avg_pool2d/without_padding", kernel_size=(3, 2), stride=(1, 2), padding=1, count_include_pad=False),
        pool("avg_pool2d/ceil_mode", kernel_size=(2, 3), stride=2, padding=1, ceil_mode=True),
        pool("adaptive_max_pool2d", True, output_size=(3, 2)),
        pool("adaptive_max_pool2d/enlarging", output_size=(6, 1)),
        pool("adaptive_avg_pool2d", True, output_size=(3, 4)),
        pool("adaptive_avg_pool2d/enlarging", output_size=(6, 1)),
        pool("adaptive_avg_pool2d/global", True, output_size=1),
    ]


def loss_rows() -> list[Row]:
    def labels(values: Any) -> Input:
        return given(values, torch.int64)

    def softmax(name: str, dim: int, samples: list[Sample], large: list[Sample]) -> Row:
        edges = [[given([[1024, 1024, -1024], [-INF, 0, 1], [-INF, -INF, -INF], [NAN, 0, 1], [INF, 0, 1]])]]
        return Row(name, partial(getattr(torch, name.split("/")[0]), dim=dim), samples, edges, large=large)

    def entropy(name: str, ignored: int = -100, **options: Any) -> Row:
        """A third input holds the weights of the classes."""

        def call(*inputs: torch.Tensor) -> Any:
            return functional.cross_entropy(*inputs, ignore_index=ignored, **options)

        weight = positive(3, grad=False)
        samples: list[Sample] = [[(4, 3), labels([2, 0, 1, 2])], [(4, 3), labels([2, ignored, 0, 0]), weight]]
        samples += [[(2, 3, 2), labels([[0, 2], [ignored, 1]]), weight], [(3,), labels(2)], [(3,), labels(0), weight]]
        if ignored < 0:
            samples += [[(2, 3), positive(2, 3)], [(2, 3, 2), positive(2, 3, 2), weight], [(3,), positive(3), weight]]
        edges: list[Sample] = [[(2, 3), labels([ignored, ignored])], [(0, 3), indices(3, 0)]]
        edges += [[given([[1024, -1024, 0]]), labels([0])]]
        if "label_smoothing" not in options:
            edges += [[given([[-INF, 1, 2], [-INF, 0, 1]]), labels([2, ignored])]]
        large: list[Sample] = [[(101, 1001), indices(1001, 101)]]
        large += [[(3, 37, 31, 33), indices(37, 3, 31, 33), positive(37, grad=False)]]
        return Row(name, call, samples, edges, large=large if options.get("reduction") != "sum" else [])

    rows = []
    for name in ("softmax", "log_softmax"):
        rows.append(softmax(name, -1, [[(2, 3)], [(1, 2, 1, 3)], [()], [(0, 2)], [(2, 0)]], [[(101, 1001)]]))
        rows.append(softmax(f"{name}/channels", 1, [[(2, 3, 2)], [(1, 2, 2, 2)]], [[(3, 37, 31, 33)]]))
    return [
        *rows,
        entropy("cross_entropy"),
        entropy("cross_entropy/sum", reduction="sum"),
        entropy("cross_entropy/none", reduction="none"),
        entropy("cross_entropy/ignore_index", ignored=1),
        entropy("cross_entropy/smoothed", label_smoothing=0.25),
        entropy("cross_entropy/smoothed_none", label_smoothing=0.25, reduction="none"),
    ]
