"""resnet50_benchmark's step in PyTorch. Prints one JSON object with the same keys."""

import argparse
import json
import resource
import statistics
import time
from collections.abc import Callable
from functools import partial

import torch
import torchvision
from ranks import run_ranks


def captured(step: Callable[[], torch.Tensor]) -> Callable[[], torch.Tensor]:
    """PyTorch wants the steps before a capture on a side stream."""
    side = torch.cuda.Stream()
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        for _ in range(3):
            step()
    torch.cuda.current_stream().wait_stream(side)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        loss = step()

    def replay() -> torch.Tensor:
        graph.replay()
        return loss

    return replay


def measure(arguments: argparse.Namespace) -> None:
    rank = torch.distributed.get_rank() if arguments.world_size else 0
    torch.set_num_threads(arguments.threads)
    torch.manual_seed(rank)
    torch.backends.cudnn.benchmark = True
    device = arguments.device
    layout = torch.channels_last if arguments.tuned or arguments.channels_last else torch.contiguous_format
    model = torchvision.models.resnet50().to(device, memory_format=layout).train(not arguments.forward_only)
    if arguments.world_size:
        model = torch.nn.parallel.DistributedDataParallel(model, gradient_as_bucket_view=arguments.tuned)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.001, momentum=0.9, fused=arguments.tuned or None)
    images = torch.randn(arguments.batch, 3, 224, 224, device=device).contiguous(memory_format=layout)
    labels = torch.randint(1000, (arguments.batch,), device=device)

    def forward() -> torch.Tensor:
        with torch.autocast(device, torch.bfloat16, arguments.dtype == "bfloat16", cache_enabled=not arguments.graph):
            return torch.nn.functional.cross_entropy(model(images), labels)

    def eager_step() -> torch.Tensor:
        if arguments.forward_only:
            with torch.no_grad():
                return forward()
        optimizer.zero_grad()
        loss = forward()
        loss.backward()
        optimizer.step()
        return loss.detach()

    step = captured(eager_step) if arguments.graph else eager_step
    step_ms = []
    for _ in range(arguments.warmup + arguments.times):
        start = time.perf_counter()
        loss = step().item()
        step_ms.append((time.perf_counter() - start) * 1000)
    result = {
        "batch": arguments.batch,
        "median_ms": statistics.median(step_ms[arguments.warmup :]),
        "loss": loss,
        "peak_rss_mib": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024,
    }
    if device == "cuda":
        result["peak_tensor_mib"] = torch.cuda.max_memory_allocated() / 2**20
    if rank == 0:
        print(json.dumps(result))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", required=True)
    parser.add_argument("--dtype", required=True)
    parser.add_argument("--batch", type=int, required=True)
    parser.add_argument("--times", type=int, required=True)
    parser.add_argument("--warmup", type=int, required=True)
    parser.add_argument("--threads", type=int, required=True)
    parser.add_argument("--forward-only", action="store_true")
    parser.add_argument("--channels-last", action="store_true")
    parser.add_argument("--tuned", action="store_true", help="channels-last, fused SGD and gradients in DDP's buckets")
    parser.add_argument("--graph", action="store_true")
    parser.add_argument("--world-size", type=int, help="train with DistributedDataParallel")
    arguments = parser.parse_args()
    if arguments.world_size:
        run_ranks(arguments.world_size, partial(measure, arguments))
    else:
        measure(arguments)


if __name__ == "__main__":
    main()
