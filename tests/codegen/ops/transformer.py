"""The rows for attention, einsum and the norms of a sample."""

from functools import partial
from typing import Any

import torch
from torch.nn import functional

from .row import INF, NON_FLOATS, Grid, Input, Row, Sample, Shape, given

# Exact in bfloat16, and small enough for the weights to be spread over the keys.
MILD = Grid(-63 / 64, 1 / 32, 64)


def mild(*shapes: Shape) -> list[Input]:
    return [Input(shape, MILD) for shape in shapes]


def attention_rows() -> list[Row]:
    def attend(q: torch.Tensor, k: torch.Tensor, v: torch.Tensor, mask: Any = None, **options: Any) -> torch.Tensor:
        if mask is not None and options.pop("is_causal", False):  # PyTorch takes only one of the two.
            mask = mask + torch.full((q.size(-2), k.size(-2)), -INF, dtype=torch.float64).triu(1).to(mask.dtype)
        with torch.nn.attention.sdpa_kernel(torch.nn.attention.SDPBackend.MATH):
            return functional.scaled_dot_product_attention(q, k, v, mask, **options)

    def row(name: str, samples: list[Sample], large: list[Sample], edges: Any = (), **options: Any) -> Row:
        call = partial(attend, **options)
        return Row(f"scaled_dot_product_attention{name}", call, samples, edges, large=large, refused=NON_FLOATS)

    plain: list[Sample] = [mild((2, 2, 3, 2), (2, 2, 4, 2), (2, 2, 4, 3)), mild((4, 2), (3, 2), (3, 1))]
    plain += [mild((2, 1, 2), (1, 3, 2), (3, 2))]
    empty: list[Sample] = [mild((0, 3, 2), (0, 4, 2), (0, 4, 2)), mild((2, 2), (0, 2), (0, 3))]
    small = mild((2, 2, 2), (2, 3, 2), (2, 3, 2))
    masked: list[Sample] = [[*small, (2, 2, 3)], [*small, (3,)], [*small, (2, 1, 1)]]
    blind = [[*small, given([[True, False, True], [False, False, False]], torch.bool)]]
    # The first has blocks of several matrices, and the second cuts its rows.
    many = mild((3, 37, 67, 5), (3, 37, 71, 5), (3, 37, 71, 3))
    long = mild((1, 701, 5), (1, 709, 5), (1, 709, 3))
    return [
        row("", plain + empty, [many]),
        row("/causal", plain, [long], is_causal=True, scale=0.75),
        row("/masked", masked, [[*many, *mild((37, 1, 71))], [*long, *mild((701, 709))]], blind),
        row("/masked_causal", masked[:1], [[*long, *mild((709,))]], is_causal=True, scale=-0.5),
    ]


def einsum_rows() -> list[Row]:
    def row(name: str, equation: str, *samples: Sample, refused: Any = (torch.bool,)) -> Row:
        return Row(f"einsum{name}", partial(torch.einsum, equation), samples, refused=refused)

    return [
        row("", "bij,bkj->bik", [(2, 2, 3), (2, 4, 3)], [(1, 2, 3), (2, 1, 3)], [(2, 0, 2), (2, 1, 2)]),
        row("/implicit", "...bA, Ac", mild((2, 2, 3), (3, 2)), mild((2, 3), (3, 2))),
        row("/three", "i,ij,jk->k", mild((2,), (2, 3), (3, 2))),
        row("/outer", "...i,...j->j...i", [(2, 1, 2), (3, 2)], refused=()),
        row("/trace", "iij->j", [(3, 3, 2)], refused=()),
    ]


def norm_rows() -> list[Row]:
    def row(name: str, call: Any, samples: list[Sample], large: list[Sample], edges: Any = ()) -> Row:
        return Row(name, call, samples, edges, large=large, refused=NON_FLOATS)

    def layer(dims: int, x: torch.Tensor, *parameters: torch.Tensor, **options: Any) -> torch.Tensor:
        return functional.layer_norm(x, x.shape[-dims:], *parameters, **options)

    def rms(x: torch.Tensor, *weight: torch.Tensor) -> torch.Tensor:
        return functional.rms_norm(x, x.shape[-1:], *weight, eps=0.25)

    affine: list[Sample] = [[(2, 2, 5), (5,), (5,)], [(2, 8), (8,)], [(3,)], [(0, 3), (3,), (3,)]]
    affine += [[Input((2, 5), Grid(224, 1, 32)), (5,), (5,)]]  # The mean is far above the deviation.
    wide: list[Sample] = [[(7, 113, 127), (127,), (127,)], [(67, 1536), (1536,), (1536,)]]
    groups: list[Sample] = [[(2, 4, 3), (4,), (4,)], [(1, 2, 2, 2), (2,)], [(2, 6)], [(0, 2, 3), (2,), (2,)]]
    return [
        row("layer_norm", partial(layer, 1), affine, wide),
        row("layer_norm/dims", partial(layer, 2, eps=0.5), [[(2, 2, 3), (2, 3), (2, 3)]], [], [[given([[1, 1]])]]),
        row("rms_norm", rms, [[(2, 2, 5), (5,)], [(8,)], [(0, 3), (3,)]], [[(7, 113, 127), (127,)]]),
        row(
            "group_norm", lambda x, *rest: functional.group_norm(x, 2, *rest), groups, [[(3, 38, 31, 33), (38,), (38,)]]
        ),
    ]
