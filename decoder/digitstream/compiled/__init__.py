"""What the numba kernels are built from: a cached decorator, structs and SIMD lanes."""
