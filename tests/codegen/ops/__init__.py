"""PyTorch's answers for the op harness in tests/functional/ops."""

import json
from pathlib import Path

from . import activations, arranging, elementwise, layers, promotion, reductions, signals, tensors, transformer
from .record import record


def generate(data_dir: Path) -> None:
    folder = data_dir / "ops"
    folder.mkdir(parents=True, exist_ok=True)
    families = {
        "binary": elementwise.binary_rows(),
        "unary": elementwise.unary_rows(),
        "reduce": reductions.rows(),
        "tensor": tensors.view_rows() + tensors.indexing_rows() + tensors.cast_rows(),
        "linear": layers.linear_rows(),
        "norm": layers.norm_rows(),
        "pooling": layers.pooling_rows(),
        "loss": layers.loss_rows() + signals.loss_rows(),
        "activation": activations.activation_rows() + activations.masking_rows() + activations.sampling_rows(),
        "arranging": arranging.moving_rows() + arranging.sequence_rows(),
        "transformer": transformer.attention_rows() + transformer.einsum_rows() + transformer.norm_rows(),
        "signal": signals.convolution_rows() + signals.interpolation_rows(),
    }
    for stale in folder.glob("*.jsonl"):
        if stale.stem not in families:
            stale.unlink()
    for family, rows in families.items():
        lines = [json.dumps(case, separators=(",", ":")) + "\n" for row in rows for case in record(row)]
        (folder / f"{family}.jsonl").write_text("".join(lines))
    (folder / "promotion.txt").write_text(promotion.table())
