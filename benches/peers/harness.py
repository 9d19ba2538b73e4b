"""Timing one race, and the files that both sides read and write."""

import json
import subprocess
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse as sp

from workloads import Array


@dataclass
class Race:
    arguments: str
    peer_name: str
    peer: Callable[[], Any]
    """Reads the input and returns its answer."""
    error: Callable[[Any], float]
    """Of either side's answer."""
    allowed: float = 1e-9
    target: float = 2.0
    answer: Callable[[dict[str, Any]], Any] = lambda printed: np.load("out.npy")
    also: str = ""
    """A second command, whose time is added."""


@dataclass
class Timed:
    """The answer of a peer that keeps its own time."""

    answer: Any
    seconds: float


def save(matrix: Array, stem: str = "in") -> str:
    if sp.issparse(matrix):
        sp.save_npz(f"{stem}.npz", matrix, compressed=False)
        return f"{stem}.npz"
    np.save(f"{stem}.npy", matrix)
    return f"{stem}.npy"


def load(file: str) -> Array:
    return sp.load_npz(file) if file.endswith(".npz") else np.load(file)


def written(result: Array) -> Array:
    save(result, "peer")
    return result


def against_peer(arguments: str, peer_name: str, peer: Callable[[], Array], **rest: Any) -> Race:
    """A race with no known truth, in which the two answers must agree."""
    reference = peer()
    return Race(arguments, peer_name, peer, lambda got: abs(got - reference).max(), 1e-11, **rest)


def best_of(repeats: int, work: Callable[[], Any]) -> Timed:
    timings: list[float] = []
    while len(timings) < repeats and sum(timings) < 10:
        started = time.perf_counter()
        result = work()
        timed = (
            result if isinstance(result, Timed) else Timed(result, time.perf_counter() - started)
        )
        timings.append(timed.seconds)
    return Timed(timed.answer, min(timings))


def run(race: Race, binary: str, repeats: int) -> tuple[bool, list[str]]:
    """Whether the race is won, and the cells of its row."""
    peer = best_of(repeats, race.peer)

    def timed(arguments: str) -> Timed:
        command = [binary, *arguments.split(), "--json"]
        return best_of(repeats, lambda: subprocess.run(command, capture_output=True, check=True))

    ours = timed(race.arguments)
    if race.also:
        ours.seconds += timed(race.also).seconds
    printed = json.loads(ours.answer.stdout)
    ours.answer = race.answer(printed)
    method = printed.get("method", "")
    return cells(ours, peer, race.peer_name, race.error, race.allowed, race.target, method)


def cells(
    ours: Timed,
    peer: Timed,
    peer_name: str,
    error: Callable[[Any], float],
    allowed: float,
    target: float,
    method: str = "",
) -> tuple[bool, list[str]]:
    our_error, ratio = error(ours.answer), peer.seconds / ours.seconds
    won = bool(our_error <= allowed) and ratio >= target
    return won, [
        f"{ratio:.2f}" if won else f"**{ratio:.2f}**",
        f"{target:g}",
        f"{ours.seconds:.3g}",
        f"{our_error:.0e}",
        method,
        peer_name,
        f"{peer.seconds:.3g}",
        f"{error(peer.answer):.0e}",
    ]
