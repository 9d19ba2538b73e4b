"""Races on structure, powers, paths and files."""

import numpy as np
import scipy.io
import scipy.sparse as sp
import scipy.sparse.linalg as sla
from scipy.sparse import csgraph

from harness import Race, against_peer, load, save, written
from workloads import Array, Chain, Random


def classes(chain: Chain) -> Race:
    """The last tenth of the states loses its way back, which leaves many small classes too."""
    entries, border = chain[0].tocoo(), len(chain[1]) * 9 // 10
    entries.data[(entries.row >= border) & (entries.col < border)] = 0
    matrix = (entries + sp.diags_array(1.0 * (entries.sum(axis=1) == 0))).tocsr()
    matrix.eliminate_zeros()
    matrix.data /= np.repeat(matrix.sum(axis=1), np.diff(matrix.indptr))
    file = save(matrix)

    def peer() -> Array:
        return written(csgraph.connected_components(load(file), connection="strong")[1])

    reference = peer().astype(np.int64)

    def error(got: Array) -> float:
        pairs = len(np.unique(reference * len(reference) + got.ravel().astype(np.int64)))
        return 2 * pairs - len(np.unique(reference)) - len(np.unique(got))

    return Race(f"classes {file} -o out.npy", "SciPy csgraph, no periods", peer, error, 0)


def evolve(chain: Chain, steps: int) -> Race:
    file = save(chain[0])

    def peer() -> Array:
        transposed = load(file).T.tocsr()
        current = np.full(transposed.shape[0], 1 / transposed.shape[0])
        for _ in range(steps):
            current = transposed @ current
        return written(current)

    return against_peer(
        f"evolve {file} --from uniform --steps {steps} -o out.npy", "SciPy CSR product", peer
    )


def evolve_rates(generator: Array, time: float) -> Race:
    file, size = save(generator), generator.shape[0]

    def peer() -> Array:
        return written(sla.expm_multiply(time * load(file).T.tocsr(), np.full(size, 1 / size)))

    return against_peer(
        f"evolve {file} --from uniform --time {time} -o out.npy", "SciPy expm_multiply", peer
    )


def power(chain: Chain, steps: int, target: float) -> Race:
    file = save(chain[0])
    out = "out" + file[2:]
    raise_to = sla.matrix_power if sp.issparse(chain[0]) else np.linalg.matrix_power
    return against_peer(
        f"power {file} --steps {steps} -o {out}",
        "SciPy or NumPy matrix_power",
        lambda: written(raise_to(load(file), steps)),
        answer=lambda printed: load(out),
        target=target,
    )


def simulate(chain: Chain, paths: int, steps: int) -> Race:
    import quantecon

    matrix, truth = chain
    file = save(matrix)

    def peer(steps: int = steps) -> Array:
        model = load(file)
        model = quantecon.MarkovChain(sp.csr_matrix(model) if sp.issparse(model) else model)
        return written(
            model.simulate_indices(steps + 1, init=np.zeros(paths, dtype=int), random_state=1)
        )

    def error(visited: Array) -> float:
        assert visited.shape == (paths, steps + 1), visited.shape
        before, after = (
            part.ravel()[: 10**6].astype(np.int64) for part in (visited[:, :-1], visited[:, 1:])
        )
        half = len(truth) // 2
        into_lower_half = (matrix @ (np.arange(len(truth)) < half))[before]
        surprise = ((after < half) - into_lower_half) * np.sign(into_lower_half - 0.5)
        impossible = (matrix[before, after] == 0).any()
        return max(
            abs((visited < half).mean() - truth[:half].sum()), abs(surprise.mean()), impossible
        )

    peer(10)
    arguments = f"simulate {file} --from 0 --steps {steps} --paths {paths} -o out.npy"
    return Race(arguments, "QuantEcon", peer, error, 0.01, target=4)


def fit(rng: Random, length: int) -> Race:
    import pandas

    names = np.array([f"page{number}" for number in range(1000)])
    with open("in.txt", "w") as file:
        file.write("\n".join(names[np.cumsum(rng.integers(1, 30, length)) % 1000]) + "\n")

    def peer() -> Array:
        codes, states = pandas.factorize(
            pandas.read_csv("in.txt", header=None, dtype="category")[0]
        )
        pairs = codes[:-1] * len(states) + codes[1:]
        counts = np.bincount(pairs, minlength=len(states) ** 2).reshape(len(states), -1)
        return written(counts / counts.sum(axis=1, keepdims=True))

    return against_peer("fit in.txt -o out.npy", "pandas and bincount", peer)


def read(chain: Chain) -> Race:
    scipy.io.mmwrite("in.mtx", chain[0])
    return against_peer(
        "convert in.mtx -o out.npz",
        "SciPy mmread",
        lambda: written(scipy.io.mmread("in.mtx").tocsr()),
        answer=lambda printed: load("out.npz"),
        target=1.5,
    )
