"""Draws docs/speed.svg from the first table of timings in docs/performance.md."""

from itertools import dropwhile, takewhile
from pathlib import Path

from matplotlib import pyplot

DOCS = Path(__file__).resolve().parents[2] / "docs"
HEADER = "| Work | Ours, ms | As installed, ms |"


def ratios() -> dict[str, tuple[float, float]]:
    """Each row's speed against PyTorch as installed and tuned."""
    lines = dropwhile(lambda line: not line.startswith(HEADER), (DOCS / "performance.md").read_text().splitlines())
    rows = [[cell.strip() for cell in line.split("|")] for line in takewhile(bool, lines)][2:]
    if not rows:
        raise SystemExit(f"docs/performance.md has no table that starts with '{HEADER}'")
    return {row[1].replace("`", ""): (float(row[4]), float(row[6])) for row in rows}


def main() -> None:
    rows = ratios()
    pyplot.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "speed"})  # Text stays text, and ids repeat.
    figure, axes = pyplot.subplots(figsize=(8, 1.2 + 0.45 * len(rows)), layout="constrained")
    for column, (peer, colour) in enumerate([("as installed", "#1f6fb2"), ("tuned", "#e69f00")]):
        places = [index + 0.4 * column - 0.2 for index in range(len(rows))]
        bars = axes.barh(places, [pair[column] for pair in rows.values()], 0.4, color=colour, label=f"PyTorch {peer}")
        axes.bar_label(bars, fmt="%.2f", padding=3)
    axes.set_yticks(range(len(rows)), list(rows))
    axes.invert_yaxis()
    axes.axvline(1, color="black", linewidth=0.8)
    axes.set_xlabel("ResNet50 on two cores: times as fast as PyTorch")
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside upper center", ncols=2, frameon=False)
    figure.savefig(DOCS / "speed.svg", metadata={"Date": None, "Creator": None})


if __name__ == "__main__":
    main()
