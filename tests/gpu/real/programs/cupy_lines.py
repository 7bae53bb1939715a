import cupy
from stopwatch import print_seconds, timed

matrix = cupy.ones((8192, 8192), dtype="float32")
vector = cupy.ones(1 << 28, dtype="float32")
cupy.sin(vector, out=vector)
matrix @ matrix

with timed("matmul"):
    for _ in range(5):
        matrix @ matrix  # @matmul
with timed("elementwise"):
    for _ in range(300):
        cupy.sin(vector, out=vector)  # @elementwise
cupy.cuda.Device().synchronize()  # @wait
print_seconds()
