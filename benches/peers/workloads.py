"""Large chains whose stationary distribution is known without solving.

Most are built from a circulation: nonnegative flows whose row sums equal their column sums.
Dividing each row by its sum gives P, and those sums, normalised, are stationary. Flow around
directed cycles makes the chain irreversible.
"""

from typing import Any, TypeAlias

import numpy as np
import scipy.sparse as sp
from scipy.spatial import Delaunay

Array: TypeAlias = Any
Chain = tuple[Array, Array]
"""A transition matrix and its stationary distribution."""
Random: TypeAlias = np.random.Generator


def from_cycles(states: int, *families: tuple[Array, Array]) -> Chain:
    """A family is (cycles, weights): one cycle of states a row, and the flow around each."""
    rows = np.concatenate([cycles.ravel() for cycles, _ in families])
    columns = np.concatenate([np.roll(cycles, -1, axis=1).ravel() for cycles, _ in families])
    flows = np.concatenate([np.repeat(weights, cycles.shape[1]) for cycles, weights in families])
    matrix = sp.csr_array(
        (flows, (rows.astype(np.int32), columns.astype(np.int32))), shape=(states, states)
    )
    mass = matrix.sum(axis=1)
    matrix.data /= np.repeat(mass, np.diff(matrix.indptr))
    return matrix, mass / mass.sum()


def dense(rng: Random, states: int) -> Chain:
    """A discretised drifting diffusion: every entry is positive, and mixing is slow."""
    position = np.linspace(-1, 1, states)
    flows = 1 / (1 + (np.subtract.outer(position, position) * states / 3) ** 4)
    height = np.exp(-2 * position**2) * rng.uniform(0.5, 1, states)
    flows *= np.outer(height, height)
    first = np.arange(states - 2)
    for step in range(3):
        flows[first + step, first + (step + 1) % 3] += 0.05 * np.exp(-4 * position[first] ** 2)
    mass = flows.sum(axis=1)
    return flows / mass[:, None], mass / mass.sum()


def lattice(rng: Random, side: int, dimensions: int = 2, decades: float = 10) -> Chain:
    """Moves to neighbours, with mass falling by `decades` from corner to corner."""
    index = np.arange(side**dimensions).reshape((side,) * dimensions)
    height = 10.0 ** (-decades * np.indices(index.shape).sum(axis=0).ravel() / (dimensions * side))
    families = []
    for axis in range(dimensions):
        turned = np.moveaxis(index, axis, 0)
        edges = np.column_stack([turned[:-1].ravel(), turned[1:].ravel()])
        families.append((edges, height[edges[:, 0]] * rng.uniform(0.5, 1, len(edges))))
    if dimensions > 1:
        corners = index[:-1, :-1], index[:-1, 1:], index[1:, 1:], index[1:, :-1]
        squares = np.column_stack([corner.ravel() for corner in corners])
        families.append((squares, height[squares[:, 0]] * rng.uniform(0, 2, len(squares))))
    return from_cycles(index.size, *families)


def expander(rng: Random, states: int, clusters: int = 1, coupling: float = 1e-9) -> Chain:
    """About ten random successors a state. Clusters are joined by flows of size `coupling`."""
    size = states // clusters
    states = size * clusters
    triangles = rng.integers(size, size=(3 * states, 3)) + size * rng.integers(
        clusters, size=(3 * states, 1)
    )
    rings = np.arange(states).reshape(clusters, size)
    scale = rng.uniform(0.2, 1, clusters)
    families = [
        (triangles, rng.uniform(0.1, 1, len(triangles)) * scale[triangles[:, 0] // size]),
        (rings, scale),
    ]
    if clusters > 1:
        bridges = rng.integers(states, size=(states // 100, 3))
        families.append((bridges, coupling * rng.uniform(0.1, 1, len(bridges))))
    return from_cycles(states, *families)


def mesh(rng: Random, states: int) -> Chain:
    """Flow around the triangles among random points of a square."""
    triangles = Delaunay(rng.random((states, 2))).simplices
    return from_cycles(states, (triangles, rng.uniform(0.1, 1, len(triangles))))


def hubs(rng: Random, states: int) -> Chain:
    """Each state is on a triangle with two earlier ones, and the first few are on very many."""
    own = np.arange(states)
    others = own[:, None] * rng.random((states, 2)) ** [2, 3]
    triangles = np.column_stack([own, others.astype(int)])
    return from_cycles(states, (triangles, rng.uniform(0.1, 1, states)))


def shuffled(rng: Random, chain: Chain) -> Chain:
    order = rng.permutation(len(chain[1]))
    matrix = chain[0][order][:, order]
    matrix.sort_indices()
    return matrix, chain[1][order]


def tandem(side: int) -> Array:
    """The generator of two queues in a row, each with room for `side` - 1."""
    longer, same = sp.eye_array(side, k=1), sp.eye_array(side)
    rates = sp.kron(longer, same) + 2 * sp.kron(longer.T, longer) + 2.5 * sp.kron(same, longer.T)
    return sp.csr_array(rates - sp.diags_array(rates.sum(axis=1)))


def links(rng: Random, vertices: int) -> Array:
    """Ten links a vertex, mostly to a few popular ones. A third of the vertices have none."""
    sources = rng.integers(2 * vertices // 3, size=10 * vertices)
    targets = rng.permutation(vertices)[(vertices * rng.random(len(sources)) ** 3).astype(int)]
    ends = sources.astype(np.int32), targets.astype(np.int32)
    matrix = sp.csr_array((np.ones(len(sources)), ends), shape=(vertices, vertices))
    matrix.data[:] = 1
    return matrix
