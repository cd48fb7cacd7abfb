"""Builds the Cython kernels. Everything else is in pyproject.toml."""

import sys

from Cython.Build import cythonize
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext


class BuildBesideSource(build_ext):
    """Leave a copy in the checkout, which shadows the installed package whenever Python starts there."""

    def run(self) -> None:
        self.inplace = self.parallel = True
        super().run()


# No -march flag: a wheel must run on any processor of its architecture. See _kernels/simd.pxd.
# At -O3, GCC fuses the rounds of the tally and makes it slower. Peeling keeps short vectors in registers.
# The kernels read bytes as words, which strict aliasing forbids. Loops with a float minimum vectorise only
# if arithmetic cannot trap, which changes no value.
gnu = ["-O2", "-ftree-vectorize", "-fpeel-loops", "-fno-strict-aliasing", "-fno-trapping-math", "-g0"]
flags = ["/O2"] if sys.platform == "win32" else gnu
setup(
    cmdclass={"build_ext": BuildBesideSource},
    ext_modules=cythonize(
        Extension("*", ["fastcert/_kernels/*.pyx"], extra_compile_args=flags),
        compiler_directives={
            "language_level": 3,
            "boundscheck": False,
            "wraparound": False,
            "cdivision": True,
            "initializedcheck": False,
        },
    ),
)
