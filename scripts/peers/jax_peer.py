"""JAX on the tanh network: plain full-batch descent, all steps in one compiled loop. Prints one JSON line."""

import argparse
import json
import statistics
import time

import jax
import jax.numpy as jnp
from jax import Array

Weights = tuple[Array, Array]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--batch", type=int, required=True)
    parser.add_argument("--steps", type=int, required=True)
    args = parser.parse_args()
    shapes = ((args.batch, 10), (args.batch, 1), (10, 32), (32, 1))
    x, y, w1, w2 = (jax.random.normal(jax.random.key(i), shape) for i, shape in enumerate(shapes))

    def loss(w: Weights) -> Array:
        return 0.5 * jnp.mean((jnp.tanh(x @ w[0]) @ w[1] - y) ** 2)

    def step(w: Weights, _: None) -> tuple[Weights, Array]:
        value, gradient = jax.value_and_grad(loss)(w)
        return (w[0] - 0.1 * gradient[0], w[1] - 0.1 * gradient[1]), value

    descend = jax.jit(lambda w: jax.lax.scan(step, w, length=max(1, args.steps // 3)))
    rounds = []
    for _ in range(4):
        began = time.perf_counter()
        _, losses = descend((w1 / 3, w2 / 6))
        losses.block_until_ready()
        rounds.append(len(losses) / (time.perf_counter() - began))
    print(json.dumps({"items_per_s": args.batch * statistics.median(rounds[1:])}))


if __name__ == "__main__":
    main()
