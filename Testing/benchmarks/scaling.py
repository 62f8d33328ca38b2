"""Time and memory of ``extract`` on unusual sizes and settings: python Testing/benchmarks/scaling.py [TEXT]

Memory is the peak of what NumPy and Python allocate beyond the inputs.
"""

import sys
import time
import tracemalloc
from functools import cache, partial

import numpy as np
from scipy.ndimage import gaussian_filter

from RadiomicsGSPLib import Image, Region, extract

AFFINE = np.diag([2, 2, 2, 1.0])
FILTERS = {
    "mean": "mean",
    "LoG, 3 scales": {"type": "log", "sigma": [2, 4, 6]},
    "Laws energy, 24 rotations": {"type": "laws", "kernels": "E5L5S5", "pooling": "max", "energy_distance": 7},
    "Gabor, 3 planes × 4 angles": {"type": "gabor", "dimensions": 3},
    "8 wavelet bands": "wavelet",
    "8 wavelet bands, 24 rotations": {"type": "wavelet", "pooling": "mean"},
    "Simoncelli": "simoncelli",
    "Riesz of LoG": {"type": "log", "riesz": [0, 2, 0]},
    "gradient": "gradient",
    "square": "square",
}


@cache
def scan():
    noise = gaussian_filter(np.random.default_rng(7).standard_normal((200, 200, 200), np.float32), 2)
    return Image(np.asfortranarray(np.exp(1 + 9 * noise)), AFFINE, "SUV")


def ball(voxels, corner=(10, 10, 10)):
    side = int(1.3 * voxels ** (1 / 3)) + 2
    distances = sum(
        (axis - side / 2 - shift) ** 2
        for axis, shift in zip(np.ogrid[:side, :side, :side], (0.1, 0.23, 0.37), strict=True)
    )
    affine = AFFINE.copy()
    affine[:3, 3] = np.multiply(corner, 2)
    return Region(str(corner), distances <= np.partition(distances, voxels - 1, axis=None)[voxels - 1], affine)


def cases():
    for voxels in (20, 2_000, 20_000, 200_000, 2_000_000):
        yield f"`pet`, {voxels:,} voxels", partial(extract, scan(), ball(voxels), "pet")
    for count in (20, 200):
        regions = [ball(300, 30 * np.array(corner)) for corner in list(np.ndindex(6, 6, 6))[:count]]
        yield f"`pet`, {count} segments of 300 voxels", partial(extract, scan(), regions, "pet")
    for voxels in (20, 2_000_000):
        yield f"`psma-paper`, {voxels:,} voxels", partial(extract, scan(), ball(voxels), "psma-paper")
    middling = partial(extract, scan(), ball(20_000))
    yield "`gsp-paper`, 20,000 voxels", partial(middling, "gsp-paper")
    for aggregation in ("2d_average", "2.5d_average"):
        yield f"`pet`, 20,000 voxels, `{aggregation}`", partial(middling, "pet", {"texture.aggregation": aggregation})
    for name, spec in FILTERS.items():
        yield (
            f"Statistics of 20,000 voxels, {name}",
            partial(middling, "pet", {"families": "statistics", "filters": spec}),
        )


def seconds(run):
    began = time.perf_counter()
    run()
    return time.perf_counter() - began


if __name__ == "__main__":
    print("| Case, in a scan of 200³ voxels of 2 mm | Time | Memory |\n| --- | --- | --- |")
    for name, run in cases():
        if "".join(sys.argv[1:]) in name:
            run()
            best = min(seconds(run) for _ in range(3))
            tracemalloc.start()
            run()
            print(
                f"| {name} | {best * 1000:,.0f} ms | {tracemalloc.get_traced_memory()[1] / 2**20:,.0f} MB |", flush=True
            )
            tracemalloc.stop()
