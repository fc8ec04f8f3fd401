"""PyTorch's answers for the op harness in tests/functional/ops."""

import json
from pathlib import Path

from . import elementwise, layers, promotion, reductions, tensors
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
        "loss": layers.loss_rows(),
    }
    for stale in folder.glob("*.jsonl"):
        if stale.stem not in families:
            stale.unlink()
    for family, rows in families.items():
        lines = [json.dumps(case, separators=(",", ":")) + "\n" for row in rows for case in record(row)]
        (folder / f"{family}.jsonl").write_text("".join(lines))
    (folder / "promotion.txt").write_text(promotion.table())
