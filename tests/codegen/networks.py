"""Tiny transformers as the transformers library saves and runs them, and torchvision's answers for the two ports."""

from pathlib import Path

import torch
import torchvision
import transformers
from models import pattern
from safetensors.torch import save_file

Tensors = dict[str, torch.Tensor]


def randomized(model: torch.nn.Module, folder: Path, name: str) -> torch.nn.Module:
    """With weights large enough that every part shows in the logits."""
    with torch.no_grad():
        for key, parameter in model.named_parameters():
            is_scale = parameter.dim() == 1 and key.endswith("weight")
            parameter.normal_(1 if is_scale else 0, 0.3)
    model.save_pretrained(folder)
    (folder / "model.safetensors").rename(folder / f"{name}.safetensors")
    for config in folder.glob("*.json"):
        config.unlink()
    return model.double().eval()


def gpt2(folder: Path) -> Tensors:
    sizes = {"vocab_size": 37, "n_positions": 24, "n_embd": 16, "n_layer": 2, "n_head": 4}
    config = transformers.GPT2Config(**sizes, bos_token_id=None, eos_token_id=None)
    model = randomized(transformers.GPT2LMHeadModel(config), folder, "gpt2")
    ids = torch.randint(37, (2, 9))
    logits = model(ids).logits
    torch.nn.functional.cross_entropy(logits[:, :-1].transpose(1, 2), ids[:, 1:]).backward()
    return {
        "ids": ids,
        "logits": logits,
        "embedding_grad": model.transformer.wte.weight.grad,
        "generated": model.generate(ids, attention_mask=torch.ones_like(ids), max_new_tokens=15, do_sample=False),
    }


def vit(folder: Path) -> Tensors:
    sizes = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 24}
    config = transformers.ViTConfig(**sizes, image_size=12, patch_size=4, num_labels=5)
    model = randomized(transformers.ViTForImageClassification(config), folder, "vit")
    images = pattern(torch.Size((2, 3, 12, 21)), 0)
    return {"logits": model(images[..., :12]).logits, "wide": model(images, interpolate_pos_encoding=True).logits}


def port(name: str, **options: float) -> Tensors:
    """In training mode, on a size that no window or stride divides."""
    model = torchvision.models.get_model(name, num_classes=10, **options).double()
    for module in model.modules():
        if isinstance(module, torchvision.ops.StochasticDepth):
            module.p = 0
    with torch.no_grad():
        for salt, (key, parameter) in enumerate(model.named_parameters()):
            if parameter.dim() > 1:
                parameter.copy_(pattern(parameter.shape, salt) * (3 / parameter[0].numel()) ** 0.5)
            else:
                parameter.copy_(pattern(parameter.shape, salt) / 4 + key.endswith("weight"))
    logits = model(pattern(torch.Size((2, 3, 60, 37)), -1))
    torch.nn.functional.cross_entropy(logits, torch.arange(2)).backward()
    return {"logits": logits, "gradient_norms": torch.stack([each.grad.norm() for each in model.parameters()])}


def generate(data_dir: Path) -> None:
    folder = data_dir / "models"
    torch.manual_seed(0)
    answers = {
        "gpt2": gpt2(folder),
        "vit": vit(folder),
        "swin": port("swin_t"),
        "mobilenet": port("mobilenet_v3_large", dropout=0),
    }
    flat = {f"{name}.{key}": value.detach() for name, own in answers.items() for key, value in own.items()}
    # In float32, which drops the digits that vary between processors.
    stored = {key: value.float() if value.is_floating_point() else value for key, value in flat.items()}
    save_file(stored, folder / "answers.safetensors")
