"""Print the seconds of each kernel that JAX's profiler saw, in its one session."""

import json
import tempfile
from pathlib import Path

import jax

step, vector = jax.jit(jax.numpy.sin), jax.numpy.ones(1 << 28)
step(vector).block_until_ready()  # @before
with tempfile.TemporaryDirectory() as folder:
    with jax.profiler.trace(folder):
        for _ in range(25):
            step(vector).block_until_ready()
    (path,) = Path(folder).rglob("*.xplane.pb")
    planes = jax.profiler.ProfileData.from_file(str(path)).planes
streams = [line for plane in planes if "GPU" in plane.name for line in plane.lines if line.name.startswith("Stream")]
print(json.dumps([[event.duration_ns / 1e9 for stream in streams for event in stream.events]]))
