"""Races between single library calls, on inputs so small that overhead is much of the cost."""

import json
import subprocess
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy.sparse import csgraph

import solving
from harness import Timed, best_of, cells
from workloads import Array, Random, dense

STEPS, PATH = 100, 10_000
IDLE = 0.2
"""Seconds for the threads of the last peer to stop spinning."""
Peers = dict[str, Callable[[], Array]]


def mean_time(call: Callable[[], Any]) -> Timed:
    """As `xtask call` times ours: one call to warm up, then a tenth of a second of them."""
    time.sleep(IDLE)
    answer, started, calls = call(), time.perf_counter(), 0
    while (seconds := time.perf_counter() - started) < 0.1:
        call()
        calls += 1
    return Timed(answer, seconds / calls)


def stepped(matrix: Array) -> Array:
    current = np.eye(1, len(matrix))[0]
    for _ in range(STEPS):
        current = current.dot(matrix)
    return current


def counted(sequence: Array, size: int) -> Array:
    counts = np.bincount(sequence[:-1] * size + sequence[1:], minlength=size**2).reshape(size, -1)
    return counts / counts.sum(axis=1, keepdims=True)


def contest(call: str, rng: Random, size: int) -> tuple[Array, int, Peers]:
    """Our input and count, and the peers. For the diagnostics, `size` is the draws of a chain."""
    if call == "diagnostics":
        import arviz

        draws = np.array([np.convolve(rng.normal(size=size), np.ones(9), "same") for _ in range(4)])
        measures = arviz.rhat, arviz.ess, arviz.mcse
        return draws, 0, {"ArviZ": lambda: np.hstack([measure(draws) for measure in measures])}

    from deeptime.markov import TransitionCountEstimator
    from deeptime.markov.msm import MarkovStateModel
    from deeptime.markov.tools import analysis
    from quantecon import MarkovChain, gth_solve

    matrix = dense(rng, size)[0]
    if call == "fit":
        sequence = rng.integers(size, size=PATH)

        def by_deeptime() -> Array:
            counts = TransitionCountEstimator.count("sliding", [sequence], 1)
            return counts / counts.sum(axis=1, keepdims=True)

        peers = {"NumPy bincount": lambda: counted(sequence, size), "deeptime": by_deeptime}
        return sequence[None], size, peers
    ones = np.ones(size - 1)
    on_matrix: dict[str, Peers] = {
        "stationary": {
            "QuantEcon GTH": lambda: gth_solve(matrix),
            "LAPACK solve": lambda: (weights := solving.by_lapack(matrix)) / weights.sum(),
            "deeptime": lambda: analysis.stationary_distribution(matrix, check_inputs=False),
        },
        "hitting": {
            "LAPACK solve": lambda: np.append(
                0, np.linalg.solve(np.eye(size - 1) - matrix[1:, 1:], ones)
            ),
            "deeptime": lambda: analysis.mfpt(matrix, 0),
        },
        "mixing": {"NumPy squaring and eigvals": lambda: solving.time_by_squaring(matrix)},
        "evolve": {
            "NumPy steps": lambda: stepped(matrix),
            "NumPy matrix_power": lambda: np.linalg.matrix_power(matrix, STEPS)[0],
        },
        "power": {"NumPy matrix_power": lambda: np.linalg.matrix_power(matrix, STEPS)},
        "simulate": {
            "QuantEcon": lambda: MarkovChain(matrix).simulate_indices(PATH + 1, init=0),
            "deeptime": lambda: MarkovStateModel(matrix).simulate(PATH + 1, start=0),
        },
        "classes": {
            "SciPy csgraph, no periods": lambda: csgraph.connected_components(
                matrix != 0, connection="strong"
            )[1]
        },
    }
    return matrix, PATH if call == "simulate" else STEPS, on_matrix[call]


def run(call: str, rng: Random, size: int, xtask: str, repeats: int) -> tuple[bool, list[str]]:
    """Races the fastest of the peers."""
    rows, count, peers = contest(call, rng, size)

    def our_side() -> Timed:
        time.sleep(IDLE)
        command, text = [xtask, "call", call, str(count)], json.dumps(rows.tolist())
        return Timed(**json.loads(subprocess.check_output(command, input=text, text=True)))

    ours = best_of(repeats, our_side)
    timed = {name: best_of(repeats, partial(mean_time, peer)) for name, peer in peers.items()}
    name, peer = min(timed.items(), key=lambda entry: entry[1].seconds)

    def error(answer: Array) -> float:
        got, expected = np.ravel(answer), np.ravel(peer.answer)
        if call == "simulate":  # How often it stays, against how often it should.
            return abs(np.mean((got[1:] == got[:-1]) - rows.diagonal()[got[:-1]]))
        return (abs(got - expected) / np.maximum(1, abs(expected))).max()

    allowed = 0.03 if call == "simulate" else 1e-6
    return cells(ours, peer, name, error, allowed, target=1)


CALLS = ["stationary", "hitting", "mixing", "evolve", "power", "simulate", "classes", "fit"]
SIZES = {call: [3, 30, 300] for call in CALLS} | {"diagnostics": [1000, 100_000]}
