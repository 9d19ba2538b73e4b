"""Time `chain` beside its peers on the same files, check both answers, and print a table.

`chain` is timed as a whole process. A peer is timed from reading the input to writing the result,
after its imports and compilation. Both may use every core; the best of the repeats counts.
The races named `call-` time one library call on each side, with no files.
A target under 2 marks a peer that is near the machine's limit, or whose answer is wrong.
"""

import argparse
import contextlib
import os
import sys
import tempfile
from collections.abc import Callable

import numpy as np

import calls
import hardcore
import solving
import stepping
import workloads
from harness import Race, run, save
from solving import hitting, stationary
from workloads import Chain, Random, dense, lattice, shuffled

HEADER = [
    "race",
    "ratio",
    "target",
    "seconds",
    "error",
    "method",
    "peer",
    "its seconds",
    "its error",
]


def races(rng: Random, scale: float) -> dict[str, Callable[[], Race]]:
    def size(usual: int, dimensions: int = 1) -> int:
        return round(usual * scale ** (1 / dimensions))

    def plane(side: int) -> Chain:
        return lattice(rng, size(side, 2))

    def cube() -> Chain:
        return lattice(rng, size(70, 3), 3, 3)

    def line() -> Chain:
        return lattice(rng, size(10**6), 1)

    def expander() -> Chain:
        return workloads.expander(rng, size(10**6))

    def by_splu(chain: Chain) -> Race:
        return stationary(chain, "SciPy splu", solving.by_superlu)

    return {
        "hardcore-uniform": lambda: hardcore.sweep(
            2 * size(512, 2), 1, 0.22657081546272, 50, 10_000
        ),
        "hardcore-weighted": lambda: hardcore.sweep(
            2 * size(512, 2), 0.5, 0.171847043559, 10, 3000
        ),
        "hardcore-count": lambda: hardcore.count(16),
        "stationary-dense": lambda: stationary(
            dense(rng, size(3000, 2)), "LAPACK solve", solving.by_lapack, 1.2
        ),
        "stationary-gth": lambda: stationary(
            dense(rng, size(1500, 2)), "QuantEcon GTH", solving.by_gth
        ),
        "stationary-line": lambda: by_splu(line()),
        "stationary-line-shuffled": lambda: by_splu(shuffled(rng, line())),
        "stationary-plane": lambda: by_splu(plane(700)),
        "stationary-plane-shuffled": lambda: by_splu(shuffled(rng, plane(400))),
        "stationary-deeptime": lambda: stationary(plane(400), "deeptime", solving.by_deeptime),
        "stationary-mesh": lambda: by_splu(workloads.mesh(rng, size(50_000))),
        "stationary-cube": lambda: stationary(cube(), "PyAMG", solving.by_multigrid),
        "stationary-cube-shuffled": lambda: stationary(
            shuffled(rng, cube()), "PyAMG", solving.by_multigrid
        ),
        "stationary-expander": lambda: stationary(
            expander(), "SciPy power iteration", solving.by_power
        ),
        "stationary-hubs": lambda: stationary(
            workloads.hubs(rng, size(500_000)), "SciPy power iteration", solving.by_power
        ),
        "stationary-clusters": lambda: stationary(
            workloads.expander(rng, size(10**5), 10), "ARPACK", solving.by_arpack, 1
        ),
        "hitting-plane": lambda: hitting(plane(700), "SciPy splu", solving.times_by_superlu),
        "hitting-line": lambda: hitting(
            line(), "SciPy splu", solving.times_by_superlu, solving.times_on_a_line
        ),
        "hitting-expander": lambda: hitting(
            expander(), "SciPy BiCGSTAB", solving.times_by_bicgstab
        ),
        "hitting-storm": lambda: hitting(
            plane(200),
            "stormpy",
            solving.times_by_storm,
            lambda chain: solving.times_by_superlu(save(chain[0])),
        ),
        "mixing": lambda: solving.mixing(dense(rng, size(1000, 2))),
        "pagerank": lambda: solving.pagerank(workloads.links(rng, size(10**6))),
        "classes": lambda: stepping.classes(expander()),
        "evolve": lambda: stepping.evolve(plane(700), 1000),
        "evolve-rates": lambda: stepping.evolve_rates(workloads.tandem(size(500, 2)), 100),
        "power-sparse": lambda: stepping.power(plane(300), 8, 1.5),
        "power-dense": lambda: stepping.power(dense(rng, size(1500, 2)), 1024, 1),
        "simulate-small": lambda: stepping.simulate(dense(rng, 5), 1, size(3 * 10**7)),
        "simulate-large": lambda: stepping.simulate(expander(), 1000, size(10**4)),
        "fit": lambda: stepping.fit(rng, size(10**7)),
        "read": lambda: stepping.read(expander()),
    }


def print_row(cells: list[str]) -> None:
    print("|", " | ".join(cells), "|", flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=os.path.abspath)
    parser.add_argument("xtask", help="the program that times our library calls")
    parser.add_argument("names", nargs="*", help="the starts of races' names; by default, all")
    parser.add_argument("--scale", type=float, default=1, help="multiplies the size of each input")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    print_row(HEADER)
    print_row(["---"] * len(HEADER))
    results = []
    rng, wanted = np.random.default_rng(options.seed), tuple(options.names or [""])
    for name, prepare in races(rng, options.scale).items():
        if name.startswith(wanted):
            with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
                won, cells = run(prepare(), options.binary, options.repeats)
            results.append(won)
            print_row([name, *cells])
    for call, sizes in calls.SIZES.items():
        for size in sizes:
            if (name := f"call-{call}-{size}").startswith(wanted):
                won, cells = calls.run(call, rng, size, options.xtask, options.repeats)
                results.append(won)
                print_row([name, *cells])
    return 0 if results and all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
