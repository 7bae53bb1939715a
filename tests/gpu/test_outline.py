"""Kernels' names where there is no C++ library to read them."""

import pytest

from heatline.record.journal.outline import outline


@pytest.mark.parametrize(
    ("symbol", "expected"),
    [
        ("_Z6vecAddPfS_S_i", "vecAdd"),
        ("_ZL5scalePK4Datai", "scale"),
        ("_Z6reduceILi256ELin1E3SumEvP4Data", "reduce<256, -1, Sum>"),
        ("_ZN2ns12_GLOBAL__N_1L4stepEP4Data", "ns::(anonymous namespace)::step"),
        (
            "_ZN2at6native29vectorized_elementwise_kernelILi4ENS0_11FillFunctorIfEESt5arrayIPcLy1EEEEviT0_T1_",
            "at::native::vectorized_elementwise_kernel<4, FillFunctor, array, 1>",
        ),
        (
            "_ZN2at6native6kernelILi4EZZZNS0_9gelu_cudaERNS_8IteratorEENKUlvE_clEvENKUlvE0_clEvEUlfE_EEviT0_",
            "at::native::kernel<4, gelu_cuda, Iterator>",
        ),
        ("_Z4gemmIL4Edge2ELN2ns6LayoutE11E3SumEvv", "gemm<Edge, 2, ns::Layout, 11, Sum>"),
        ("_Z", "_Z"),
        ("_ZN99cut", "cut"),
    ],
)
def test_outline(symbol, expected):
    assert outline(symbol) == expected
