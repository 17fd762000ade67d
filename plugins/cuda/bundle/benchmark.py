"""Times Skiff beside PyTorch, on the same networks, weights and shapes, in true float32.

Both feed from and fetch to ordinary host memory in every run. PyTorch runs eagerly, with its batch
norms folded and cuDNN's algorithms tuned. It fails if the two give different answers.
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import torch
import torchvision
from export import export
from torch import fx
from torch.fx.experimental.optimization import fuse

NETWORKS = ["resnet50", "mobilenet_v2"]
IMAGE = (3, 224, 224)
TOLERANCE = 1e-4
FEWEST_RUNS = 3


def make_network(name: str) -> fx.GraphModule:
    """Seeded weights, with batch norms that fit them, so that values neither vanish nor explode."""
    torch.manual_seed(0)
    network = torchvision.models.get_model(name)
    for layer in network.modules():
        if isinstance(layer, torch.nn.BatchNorm2d):
            layer.momentum = 1
            # With none, half of all values are cut at 0, and rounding errors grow with each layer.
            layer.bias.uniform_(0.5, 1.5)
    network.train()(torch.randn(2, *IMAGE))
    return fuse(network.eval())


def run_torch(network: fx.GraphModule, x: torch.Tensor, device: str) -> torch.Tensor:
    return network(x.to(device)).cpu()


def time_torch(network: fx.GraphModule, x: torch.Tensor, device: str, seconds: float) -> float:
    times: list[float] = []
    while len(times) < FEWEST_RUNS or sum(times) < seconds:
        start = time.perf_counter()
        run_torch(network, x, device)
        times.append(time.perf_counter() - start)
    return 1000 * statistics.median(times)


class Skiff:
    def __init__(self, command: Path, model: Path, device: str) -> None:
        self.command, self.model, self.device = command, model, device

    def call(self, subcommand: str, *flags: str) -> str:
        words = [str(self.command), subcommand, str(self.model), f"--device={self.device}", *flags]
        return subprocess.run(words, stdout=subprocess.PIPE, text=True, check=True).stdout

    def run(self, x: torch.Tensor) -> torch.Tensor:
        with tempfile.TemporaryDirectory() as folder:
            np.save(f"{folder}/x.npy", x.numpy())
            self.call("run", f"--input=x={folder}/x.npy", f"--output-dir={folder}/out")
            return torch.from_numpy(np.load(f"{folder}/out/0.npy"))

    def time(self, x: torch.Tensor, seconds: float) -> float:
        shape = "x".join(map(str, x.shape))
        report = self.call("bench", f"--shape=x={shape}", f"--seconds={seconds}", "--json")
        return float(json.loads(report.splitlines()[-1])["median_ms"])


def difference(got: torch.Tensor, want: torch.Tensor) -> float:
    """The least tolerance that would pass, by the rule of the recorded cases."""
    return float(((got - want).abs() / (want.abs() + want.abs().max())).max())


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("skiff", type=Path, help="the command")
    parser.add_argument("--device", default="gpu:0", help="PyTorch uses the CPU unless it is a gpu")
    parser.add_argument("--batches", type=int, nargs="+", default=[1, 32])
    parser.add_argument("--seconds", type=float, default=2, help="for each timing")
    options = parser.parse_args()

    kind = options.device.partition(":")[0]
    device = options.device.replace("gpu", "cuda") if kind == "gpu" else "cpu"
    torch.set_grad_enabled(False)
    torch.backends.cuda.matmul.allow_tf32 = False
    torch.backends.cudnn.allow_tf32 = False
    torch.backends.cudnn.benchmark = True
    hardware = torch.cuda.get_device_name(device) if kind == "gpu" else "the CPU"
    print(f"Skiff on {options.device}; PyTorch {torch.__version__} on {hardware}")
    print("network       batch  Skiff ms  PyTorch ms  Skiff/PyTorch  difference")

    all_agree = True
    for name in NETWORKS:
        with tempfile.TemporaryDirectory() as folder:
            network = make_network(name)
            export(network, Path(folder))
            network.to(device)
            skiff = Skiff(options.skiff, Path(folder), options.device)
            for batch in options.batches:
                x = torch.randn(batch, *IMAGE)
                # This first run also warms PyTorch up.
                apart = difference(skiff.run(x), run_torch(network, x, device))
                ours = skiff.time(x, options.seconds)
                theirs = time_torch(network, x, device, options.seconds)
                agree = apart <= TOLERANCE
                all_agree &= agree
                figures = f"{ours:9.3f} {theirs:11.3f} {ours / theirs:14.2f} {apart:11.1e}"
                print(f"{name:13} {batch:5} {figures}{'' if agree else '  WRONG'}", flush=True)
    return 0 if all_agree else 1


if __name__ == "__main__":
    sys.exit(main())
