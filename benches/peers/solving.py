"""Races that solve a linear problem or an eigenproblem."""

import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import scipy.sparse as sp
import scipy.sparse.linalg as sla

from harness import Race, Timed, against_peer, load, save, written
from workloads import Array, Chain


def grounded(matrix: Array) -> Array:
    """I - P without state 0."""
    return (sp.eye_array(matrix.shape[0], format="csr") - matrix)[1:, 1:]


def superlu(system: Array) -> Array:
    options = {"SymmetricMode": True}
    return sla.splu(
        system.tocsc(), permc_spec="MMD_AT_PLUS_A", diag_pivot_thresh=0, options=options
    )


def by_lapack(matrix: Array) -> Array:
    return np.append(1, np.linalg.solve(np.eye(len(matrix) - 1) - matrix[1:, 1:].T, matrix[0, 1:]))


def by_gth(matrix: Array) -> Array:
    import quantecon

    return quantecon.gth_solve(matrix, overwrite=True)


def by_deeptime(matrix: Array) -> Array:
    from deeptime.markov.tools.analysis import stationary_distribution

    return stationary_distribution(sp.csr_matrix(matrix), mode="backward", check_inputs=False)


def by_superlu(matrix: Array) -> Array:
    return np.append(1, superlu(grounded(matrix).T).solve(matrix[[0], 1:].toarray().ravel()))


def by_multigrid(matrix: Array) -> Array:
    import pyamg

    levels = pyamg.smoothed_aggregation_solver(grounded(matrix).T.tocsr(), symmetry="nonsymmetric")
    source = matrix[[0], 1:].toarray().ravel()
    return np.append(1, levels.solve(source, tol=1e-10, accel="gmres", maxiter=60))


def by_power(matrix: Array) -> Array:
    current = np.full(matrix.shape[0], 1 / matrix.shape[0])
    while np.abs((following := current @ matrix) - current).sum() > 1e-10:
        current = following
    return following


def by_arpack(matrix: Array) -> Array:
    return np.abs(sla.eigs(matrix.T, k=1, which="LR", v0=np.ones(matrix.shape[0]))[1][:, 0])


def stationary(
    chain: Chain, peer_name: str, solve: Callable[[Array], Array], target: float = 2
) -> Race:
    file, truth = save(chain[0]), chain[1]

    def peer() -> Array:
        weights = solve(load(file))
        return written(weights / weights.sum())

    def error(got: Array) -> float:
        return np.abs(got.ravel() - truth).sum()

    return Race(f"stationary {file} -o out.npy", peer_name, peer, error, target=target)


def times_by_superlu(file: str) -> Array:
    matrix = load(file)
    return written(np.append(0, superlu(grounded(matrix)).solve(np.ones(matrix.shape[0] - 1))))


def times_by_storm(file: str) -> Timed:
    """Storm's default solver. Reading its model is left out of its time."""
    import stormpy

    entries = load(file).tocoo()
    lines = np.column_stack([entries.row, entries.col, entries.data])
    np.savetxt("in.tra", lines, "%d %d %.17g", header="dtmc", comments="")
    Path("in.lab").write_text("#DECLARATION\ninit goal\n#END\n0 init goal\n")
    np.savetxt("in.srew", np.arange(entries.shape[0]), "%d 1")
    model = stormpy.build_model_from_explicit("in.tra", "in.lab", state_rewards="in.srew")
    question = stormpy.parse_properties('R=? [F "goal"]')[0]
    started = time.perf_counter()
    times = stormpy.model_checking(model, question).get_value_vector()
    return Timed(np.array(times), time.perf_counter() - started)


def times_by_bicgstab(file: str) -> Array:
    system = grounded(load(file))
    return written(np.append(0, sla.bicgstab(system, np.ones(system.shape[0]), rtol=1e-10)[0]))


def times_on_a_line(chain: Chain) -> Array:
    """A step down takes the mass from there up, over the flow down."""
    matrix, mass = chain[0], chain[1].astype(np.longdouble)
    above = np.cumsum(mass[::-1])[::-1]
    return np.append(0, np.cumsum(above[1:] / (mass[1:] * matrix.diagonal(-1))))


def hitting(
    chain: Chain,
    peer_name: str,
    solve: Callable[[str], Array],
    truth: Callable[[Chain], Array] | None = None,
) -> Race:
    file = save(chain[0])
    reference = truth(chain) if truth else solve(file)
    return Race(
        f"hitting {file} --to 0 -o out.npy",
        peer_name,
        lambda: solve(file),
        lambda steps: abs(steps[0]) + np.abs(steps[1:] / reference[1:] - 1).max(),
        answer=lambda printed: np.load("out.npy")[1],
    )


def time_by_squaring(matrix: Array) -> Array:
    """The mixing time. The eigenvalues are found too, since `chain` gives the gap."""
    np.linalg.eigvals(matrix)
    squares, limit = [matrix], by_lapack(matrix)

    def far(power: Array) -> bool:
        return np.abs(power - limit / limit.sum()).sum(axis=1).max() / 2 > 0.25

    while far(squares[-1]):
        squares.append(squares[-1] @ squares[-1])
    if len(squares) == 1:
        return np.array(1)
    current, steps = squares[-2], 2 ** (len(squares) - 2)
    for exponent in reversed(range(len(squares) - 2)):
        if far(trial := current @ squares[exponent]):
            current, steps = trial, steps + 2**exponent
    return np.array(steps + 1)


def mixing(chain: Chain) -> Race:
    file = save(chain[0])
    return against_peer(
        f"mixing {file}",
        "NumPy squaring and eigvals",
        lambda: time_by_squaring(load(file)),
        answer=lambda printed: printed["mixing_time"],
    )


def pagerank(links: Array) -> Race:
    """Building igraph's graph is left out of its time; reading ours is not left out of ours."""
    import igraph

    file, size = save(links), links.shape[0]
    graph = igraph.Graph(size, np.column_stack(links.nonzero()), directed=True)
    degrees, truth = np.maximum(links.sum(axis=1), 1), np.full(size, 1 / size)
    for _ in range(60):
        followed = 0.85 * (truth / degrees) @ links
        truth = followed + (1 - followed.sum()) / size
    return Race(
        f"stationary {file} --normalize --damping 0.85 --tolerance 1e-10 -o out.npy",
        "igraph PRPACK",
        lambda: written(np.array(graph.pagerank(damping=0.85))),
        lambda got: np.abs(got.ravel() - truth).sum(),
        1e-10,
    )
