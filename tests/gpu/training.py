"""Trains torchvision's ResNet-50 on made-up pictures, and prints the last loss.

Each step also has a kernel and a function whose work can really be halved.
"""

import argparse
import time

import fulcrum
import torch
import torchvision

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("steps", type=int)
parser.add_argument("--batch", type=int, default=64)
parser.add_argument("--loss-every", type=int, default=1, help="steps between two waits for the device")
parser.add_argument("--gains", action="store_true", help="print the real gains from halving each of the two")
parser.add_argument("--kernels", action="store_true", help="print the kernels' count and seconds, by torch.profiler")
options = parser.parse_args()

torch.manual_seed(1)
torch.backends.cudnn.deterministic = True


def prepare_batch(share):
    total = 0
    for number in range(int(300_000 * share)):
        total += number % 7
    return total


def trainer():
    model = torchvision.models.resnet50().cuda()
    optimiser = torch.optim.SGD(model.parameters(), lr=0.001, momentum=0.9)
    pictures = torch.randn(options.batch, 3, 224, 224, device="cuda")
    labels = torch.randint(1000, (options.batch,), device="cuda")

    def train(steps, kernel_share=1.0, function_share=1.0):
        start = time.perf_counter()
        for step in range(steps):
            prepare_batch(function_share)
            optimiser.zero_grad()
            loss = torch.nn.functional.cross_entropy(model(pictures), labels)
            loss.backward()
            optimiser.step()
            torch.cuda._sleep(int(40_000_000 * kernel_share))
            if step % options.loss_every == 0:
                loss.item()
            fulcrum.visit("step")
        return loss.item(), time.perf_counter() - start

    return train


if options.gains:
    train = trainer()
    train(5)
    rounds = [[train(options.steps, *shares)[1] for shares in ((1, 1), (0.5, 1), (1, 0.5))] for _ in range(3)]
    whole, *halved = (sorted(times)[1] for times in zip(*rounds, strict=True))
    print(*(round(100 * (1 - seconds / whole), 1) for seconds in halved))
elif options.kernels:
    # Under fulcrum, it then has to take CUPTI over.
    torch.ones(1, device="cuda").item()
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA], acc_events=True) as profile:
        trainer()(options.steps)
    on_device = [event for event in profile.events() if event.device_type == torch.autograd.DeviceType.CUDA]
    kernels = [event for event in on_device if not event.name.startswith(("Memcpy", "Memset", "Optimizer"))]
    print(len(kernels), sum(kernel.device_time for kernel in kernels) / 1e6)
else:
    print(trainer()(options.steps)[0])
