"""Compiles every .pyx file under bolt/. The rest of the build is in pyproject.toml."""

import os
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup

extensions = [
    Extension(
        ".".join(source.with_suffix("").parts),
        [str(source)],
        extra_compile_args=["-O2", "-g0", "-fno-plt", "-Wno-unused-function"],
    )
    for source in sorted(Path("bolt").rglob("*.pyx"))
]

if __name__ == "__main__":  # Cython's worker processes may import this file.
    setup(
        ext_modules=cythonize(
            extensions,
            nthreads=os.cpu_count(),
            build_dir="build/cython",
            compiler_directives={
                "language_level": 3,
                "auto_pickle": False,
                # Annotations document; only C declarations may narrow what a function accepts.
                "annotation_typing": False,
            },
        ),
        options={"build_ext": {"parallel": os.cpu_count()}},
    )
