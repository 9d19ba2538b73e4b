"""Time ln Z and 100 exact samples of a grid beside dwave-samplers' tree decomposition, on one core.

    python benches/count_peer.py target/release/chain [SIDE]

`chain` is timed as two whole processes, and the peer from its finished model to its result.
"""

import json
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial

import dimod
from dwave.samplers import TreeDecompositionSampler

SAMPLES = 100
# The energy of two occupied neighbours. Their weight, e^-60, is lost in rounding.
PENALTY = 60.0


def best_of_five(work: Callable[[], float]) -> tuple[float, float]:
    """The least time in seconds, and the answer."""
    timings = []
    for _ in range(5):
        started = time.perf_counter()
        answer = work()
        timings.append(time.perf_counter() - started)
    return min(timings), answer


def main(binary: str, side: int) -> None:
    sites = range(side * side)
    edges = [(site, site + 1) for site in sites if (site + 1) % side]
    edges += [(site, site + side) for site in sites[:-side]]
    model = dimod.BinaryQuadraticModel({}, dict.fromkeys(edges, PENALTY), 0.0, "BINARY")

    def peer(order: list[int] | None) -> float:
        sampler = TreeDecompositionSampler()
        found = sampler.sample(model, num_reads=SAMPLES, elimination_order=order, marginals=False)
        return float(found.info["log_partition_function"])

    def chain(*arguments: str) -> str:
        command = [binary, "hardcore", *arguments, f"grid:{side}x{side}", "--json", "--threads=1"]
        return subprocess.run(command, check=True, capture_output=True, text=True).stdout

    def ours() -> float:
        assert len(json.loads(chain("sample", f"--samples={SAMPLES}"))["samples"]) == SAMPLES
        return float(json.loads(chain("count"))["ln_z"])

    seconds, ln_z = best_of_five(ours)
    print(f"chain: {seconds:.4f} s, ln Z {ln_z:.12f}")
    for name, order in [("row by row", list(sites)), ("its own order", None)]:
        try:
            peer_seconds, peer_ln_z = best_of_five(partial(peer, order))
        except ValueError as error:
            print(f"dwave-samplers, {name}: {str(error).splitlines()[0]}")
            continue
        ratio = peer_seconds / seconds
        print(f"dwave-samplers, {name}: {peer_seconds:.4f} s, ln Z {peer_ln_z:.12f}: {ratio:.0f}x")


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]) if len(sys.argv) > 2 else 16)
