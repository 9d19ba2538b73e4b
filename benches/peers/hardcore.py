"""Races on the hard-core model."""

import time

import numpy as np

from harness import Race, Timed

PEER_SWEEPS = 100


def sweep(side: int, fugacity: float, density: float, target: float, sweeps: int) -> Race:
    """Four chains on a torus. The peer runs fewer sweeps, and its time is scaled up."""

    def peer() -> Timed:
        rng, threshold = np.random.default_rng(1), round(2**16 * fugacity / (1 + fugacity))
        # Indexed by the parity of the row and of the column.
        cells = np.zeros((2, 2, side // 2, side // 2), dtype=bool)
        started = time.perf_counter()
        for _ in range(PEER_SWEEPS):
            for row, column in ((0, 0), (1, 1), (0, 1), (1, 0)):
                beside, above = cells[row, 1 - column], cells[1 - row, column]
                blocked = (
                    beside
                    | np.roll(beside, 1 - 2 * column, 1)
                    | above
                    | np.roll(above, 1 - 2 * row, 0)
                )
                random = rng.bit_generator.random_raw(blocked.size // 4 + 1).view(np.uint16)
                coins = random[: blocked.size] < threshold
                np.greater(coins.reshape(blocked.shape), blocked, out=cells[row, column])
        return Timed(cells.mean(), (time.perf_counter() - started) * 4 * sweeps / PEER_SWEEPS)

    return Race(
        f"hardcore run torus:{side}x{side} --fugacity {fugacity} --chains 4 --burn-in 1000 "
        f"--sweeps {sweeps - 1000} --seed 1 --threads 1",
        "NumPy, vectorised, one core each",
        peer,
        lambda got: abs(got - density),
        0.1 / side,
        target,
        lambda printed: printed["density"]["mean"] + (printed["updates"] != 4 * sweeps * side**2),
    )


def count(side: int) -> Race:
    """ln Z of a grid and 100 exact samples. The peer forbids neighbours by a huge penalty."""
    import dimod
    from dwave.samplers import TreeDecompositionSampler

    index = np.arange(side * side).reshape(side, side)
    pairs = [(index[:-1], index[1:]), (index[:, :-1], index[:, 1:])]
    edges = {edge: 60 for ends in pairs for edge in zip(ends[0].flat, ends[1].flat, strict=True)}
    model = dimod.BinaryQuadraticModel({}, edges, 0, "BINARY")

    def peer() -> float:
        found = TreeDecompositionSampler().sample(
            model, num_reads=100, elimination_order=list(range(side * side)), marginals=False
        )
        return found.info["log_partition_function"]

    reference = peer()
    return Race(
        f"hardcore count grid:{side}x{side} --threads 1",
        "dwave-samplers",
        peer,
        lambda got: abs(got - reference),
        target=10,
        also=f"hardcore sample grid:{side}x{side} --samples 100 --threads 1",
        answer=lambda printed: printed["ln_z"],
    )
