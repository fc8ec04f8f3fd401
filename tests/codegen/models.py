"""torchvision's ResNets: their keys, and two float64 training steps from weights that a formula gives."""

import json
from pathlib import Path

import torch
import torchvision

NAMES = ("resnet18", "resnet34", "resnet50", "resnet101", "resnet152")
TRAINED = ("resnet18", "resnet50")
PRIME = 10007


def pattern(shape: torch.Size, salt: int) -> torch.Tensor:
    """Noise on [-1, 1) that tests/support/pattern.h computes too, so that no weights need be stored."""
    position = torch.arange(shape.numel())
    mixed = (position * position % 1000003 * 7919 + position * 31 + salt * 104729) % PRIME
    return (mixed.double() * (2 / PRIME) - 1).view(shape)


def rounded(value: torch.Tensor) -> float:
    """Keeps 8 digits: the rest depend on the machine's order of summation."""
    return float(f"{value.item():.8g}")


def train(name: str) -> dict[str, object]:
    model = torchvision.models.get_model(name, num_classes=10).double()
    last_norm = "bn3.weight" if name == "resnet50" else "bn2.weight"
    with torch.no_grad():
        for salt, (key, parameter) in enumerate(model.named_parameters()):
            if parameter.dim() > 1:
                parameter.copy_(pattern(parameter.shape, salt) * (6 / parameter[0].numel()) ** 0.5)
            elif key.endswith(last_norm):
                parameter.fill_(0.05)  # Keeps the gradients well conditioned.
        model.fc.bias.zero_()
    images = pattern(torch.Size((4, 3, 96, 96)), -1)
    optimizer = torch.optim.SGD(model.parameters(), lr=1e-4, momentum=0.9)
    losses = []
    for _ in range(2):
        optimizer.zero_grad()
        loss = torch.nn.functional.cross_entropy(model(images), torch.arange(4))
        loss.backward()
        optimizer.step()
        losses.append(rounded(loss))
    return {
        "losses": losses,
        "gradient_norms": [rounded(parameter.grad.norm()) for parameter in model.parameters()],
        "eval_logits": [rounded(logit) for logit in model.eval()(images).flatten()],
    }


def generate(data_dir: Path) -> None:
    lines = []
    for name in NAMES:
        with torch.device("meta"):
            state = torchvision.models.get_model(name).state_dict()
        keys = " ".join(f"{key}:{'x'.join(map(str, value.shape))}" for key, value in state.items())
        lines.append(json.dumps({"name": name, "keys": keys, **(train(name) if name in TRAINED else {})}))
    (data_dir / "resnets.jsonl").write_text("\n".join(lines) + "\n")
