"""Native code: arrays in, arrays out, no GIL, no policy.

The Cython modules are ready at once, and `simd.pxd` lets them use the host's vector width. The Numba modules
serve the moment bound; they are compiled for the host on first use and cached.
"""
