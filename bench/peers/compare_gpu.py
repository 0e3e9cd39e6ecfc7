"""Times reckon's CUDA kernels beside PyTorch, with the inputs on the device, and prints tables."""

import argparse
import importlib.util
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import torch

from bridge import PreparedMdp, Reckon, ReckonSvm
from shapes import Model, Shapes
from timing import milliseconds, print_header, print_row, race

DISCOUNT = 0.99
SWEEPS = 200
ITERATIONS = 20
SCORES_AT_ONCE = 1 << 28


def finished(work: Callable[[], object]) -> Callable[[], object]:
    def run() -> object:
        result = work()
        torch.cuda.synchronize()
        return result

    return run


def torch_lloyd(points: torch.Tensor, centroids: torch.Tensor, iterations: int) -> torch.Tensor:
    """In float32, by matrix products that never hold more than 1 GiB of scores."""
    parts = points.split(SCORES_AT_ONCE // len(centroids))
    ones = torch.ones_like(points[:, :1])
    for _ in range(iterations):
        norms = centroids.square().sum(dim=1)
        labels = torch.cat([torch.addmm(norms, p, centroids.T, alpha=-2).argmin(1) for p in parts])
        sums = torch.zeros_like(centroids).index_add_(0, labels, points)
        sizes = torch.zeros_like(centroids[:, :1]).index_add_(0, labels, ones)
        centroids = torch.where(sizes > 0, sums / sizes, centroids)
    return centroids


def flash_lloyd(points: torch.Tensor, centroids: torch.Tensor, iterations: int) -> object:
    """In 16 bits, so not exact."""
    from flash_kmeans import batch_kmeans_Euclid

    return batch_kmeans_Euclid(
        points[None], len(centroids), max_iters=iterations, tol=0.0, init_centroids=centroids[None]
    )


def compare_kmeans(reckon: Reckon, shapes: Shapes) -> None:
    print_header("Lloyd, ms", "reckon", "PyTorch", "ratio (aim 2x)", "flash-kmeans")
    for case in shapes.clusterings():
        if "fits" in case.name:
            continue
        (rows,) = case.make()
        starts = shapes.starts(rows, case.clusters)
        points, centroids = torch.from_numpy(rows).cuda(), torch.from_numpy(starts).cuda()
        updates = reckon.kmeans(points, len(starts), ITERATIONS, starts)[1]
        runners = {
            "reckon": finished(partial(reckon.kmeans, points, len(starts), updates, starts)),
            "torch": finished(partial(torch_lloyd, points, centroids, updates)),
        }
        seconds, _ = race(runners, 3)
        flash = "not installed"
        if importlib.util.find_spec("flash_kmeans"):
            try:
                halves = partial(flash_lloyd, points.half(), centroids.half(), updates)
                flash = milliseconds(race({"flash": finished(halves)}, 3)[0]["flash"])
            except Exception as error:  # It supports only some widths.
                flash = type(error).__name__
        ratio = f"{seconds['torch'] / seconds['reckon']:.1f}x"
        print_row([case.name, *map(milliseconds, seconds.values()), ratio, flash])


def torch_sweeps(rows: torch.Tensor, rewards: torch.Tensor, values: torch.Tensor) -> torch.Tensor:
    for _ in range(SWEEPS):
        values, _ = rewards.add((rows @ values).view_as(rewards), alpha=DISCOUNT).max(dim=1)
    return values


def torch_rows(model: Model) -> torch.Tensor:
    probabilities = torch.from_numpy(model.probabilities).cuda()
    shape = model.rewards.size, len(model.rewards)
    if model.dense:
        return probabilities.view(shape)
    offsets, targets = (
        torch.from_numpy(a.astype(np.int32)) for a in (model.offsets, model.targets)
    )
    return torch.sparse_csr_tensor(offsets.cuda(), targets.cuda(), probabilities, shape)


def compare_bellman(reckon: Reckon, shapes: Shapes) -> None:
    source = torch.zeros(1 << 30, dtype=torch.uint8, device="cuda")
    copying, _ = race({"copy": finished(partial(source.clone().copy_, source))}, 5)
    bandwidth = 2 * source.numel() / copying["copy"]

    print_header("One sweep, ms", "reckon", "PyTorch", "of copy bandwidth (aim 70%)", "difference")
    for name, make in shapes.models():
        model = make()
        ours = PreparedMdp(reckon, model.offsets, model.targets, model.probabilities, model.rewards)
        start = torch.zeros(len(model.rewards), dtype=torch.float64, device="cuda")
        values, policy = torch.empty_like(start), torch.empty_like(start, dtype=torch.int32)
        theirs = partial(
            torch_sweeps, torch_rows(model), torch.from_numpy(model.rewards).cuda(), start
        )
        runners = {
            "reckon": finished(partial(ours.sweep, DISCOUNT, start, values, policy, SWEEPS)),
            "torch": finished(theirs),
        }
        seconds, _ = race(runners, 3)
        share = (ours.bytes + 20 * len(start)) * SWEEPS / seconds["reckon"] / bandwidth
        each = [f"{1e3 * s / SWEEPS:.3f}" for s in seconds.values()]
        print_row([name, *each, f"{share:.0%}", f"{(values - theirs()).abs().max():.0e}"])


def compare_svm(reckon: Reckon, shapes: Shapes) -> None:
    """From host rows. The floor is a kernel row for each support vector, at PyTorch's rate."""
    rows, labels = shapes.mixture(60_000, 784, 2, 4.0)
    halves = torch.from_numpy(rows).cuda().half()
    product = finished(partial(torch.mm, halves[:8192], halves.T))
    row_seconds = race({"product": product}, 5)[0]["product"] / 8192

    print_header("SVM, ms", "GPU", "CPU", "ratio (aim 10x)", "floor, at three half products")
    settings = {"C": 10, "gamma": 1 / (784 * 17)}
    sides = {"GPU": reckon, "CPU": Reckon(reckon.path, 0)}
    fits = {n: partial(ReckonSvm(side, settings).fit, rows, labels) for n, side in sides.items()}
    seconds, models = race(fits, 2)
    floor = 3 * row_seconds * models["GPU"].support_vectors.value
    ratio = f"{seconds['CPU'] / seconds['GPU']:.1f}x"
    print_row(["60000 x 784", *map(milliseconds, seconds.values()), ratio, milliseconds(floor)])


def main() -> None:
    families = {"bellman": compare_bellman, "kmeans": compare_kmeans, "svm": compare_svm}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--library", type=Path, required=True, help="libreckon_peer_bridge.so")
    parser.add_argument("family", choices=families)
    options = parser.parse_args()
    families[options.family](Reckon(options.library, 0, cuda=True), Shapes(0))


if __name__ == "__main__":
    main()
