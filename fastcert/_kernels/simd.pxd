"""Run-time choice of the vector width, in a wheel that runs on any processor."""

cdef extern from *:
    """
    /* GCC would turn a loop that fills a vector or two into a string instruction, which is slow to start. */
    #define FASTCERT_FOR(...) __attribute__((flatten, optimize("no-tree-loop-distribute-patterns"), target_clones(__VA_ARGS__)))
    #if defined(__x86_64__) && defined(__GLIBC__) && __GNUC__ >= 12
    #define FASTCERT_CLONED FASTCERT_FOR("arch=x86-64-v4", "arch=x86-64-v3", "default")
    #elif defined(__x86_64__) && defined(__GLIBC__) && __GNUC__ >= 6
    #define FASTCERT_CLONED FASTCERT_FOR("avx2", "default")
    #else
    #define FASTCERT_CLONED
    #endif
    """
    # A function that returns this is compiled, with all that it calls, for AVX-512, AVX2 and the baseline, and
    # the loader picks one. That takes GCC and glibc. Elsewhere it is compiled once, for SSE2 or NEON.
    ctypedef void cloned "FASTCERT_CLONED void"
