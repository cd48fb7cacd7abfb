"""Native code: arrays in, arrays out, no GIL, no policy.

The Cython modules serve every call, so that a small job starts at once. The Numba modules serve the long
searches, which gain from the host's vector width; they are imported on first use and cached.
"""
