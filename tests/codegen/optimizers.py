"""Runs of PyTorch's optimisers with two parameter groups, a schedule and clipping, in float64."""

import copy
from pathlib import Path

import torch

OPTIMIZERS = {
    "sgd": lambda groups: torch.optim.SGD(groups, lr=0.1, momentum=0.9, weight_decay=0.1),
    "adam": lambda groups: torch.optim.Adam(groups, lr=0.1, betas=(0.8, 0.95), eps=1e-3, weight_decay=0.1),
    "adamw": lambda groups: torch.optim.AdamW(groups, lr=0.1, weight_decay=0.1),
}


def run(make):
    """The states after 0, 3 and 6 steps. The last bias is frozen."""
    torch.manual_seed(0)
    model = torch.nn.Sequential(torch.nn.Linear(3, 19), torch.nn.Tanh(), torch.nn.Linear(19, 2)).double()
    model[2].bias.requires_grad_(False)
    groups = [{"params": model[0].parameters()}, {"params": model[2].parameters(), "lr": 0.02, "weight_decay": 0}]
    optimizer = make(groups)
    scheduler = torch.optim.lr_scheduler.StepLR(optimizer, 2, 0.5)
    result = {"inputs": torch.randn(5, 3, dtype=torch.float64), "norms": torch.zeros(7, dtype=torch.float64)}
    for step in range(7):
        if step % 3 == 0:
            parts = {"model": model, "optimizer": optimizer, "scheduler": scheduler}
            result[f"after{step}"] = copy.deepcopy({name: part.state_dict() for name, part in parts.items()})
        optimizer.zero_grad()
        model(result["inputs"]).square().sum().backward()
        result["norms"][step] = torch.nn.utils.clip_grad_norm_(model.parameters(), 3)
        optimizer.step()
        scheduler.step()
    return result


def generate(data_dir: Path) -> None:
    torch.save({name: run(make) for name, make in OPTIMIZERS.items()}, data_dir / "optimizers.pth")
