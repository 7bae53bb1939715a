"""XLA's stream is its own, so each block has to end with a wait for the events to enclose its work."""

import jax
from stopwatch import print_seconds, timed


@jax.jit
def products(matrix):
    for _ in range(10):
        matrix = jax.numpy.matmul(matrix, matrix, precision="highest")
    return matrix


matrix = jax.numpy.eye(8192)
for _ in range(3):  # XLA makes a graph of it only after the first
    products(matrix).block_until_ready()

with timed("compiled"):
    result = products(matrix)  # @compiled
    result.block_until_ready()  # @wait
print_seconds()
