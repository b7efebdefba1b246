"""Compiles every .pyx file under bolt/. The rest of the build is in pyproject.toml."""

import os
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup

# Cython's helpers and reference counts are small functions, which the default limits leave as calls in a
# large module. Inlining them makes a small call about 7% cheaper. clang ignores these options.
INLINING = ["-finline-limit=4000", "--param=inline-unit-growth=400", "--param=large-function-growth=1000"]
FLAGS = ["-g0", "-fno-plt", "-Wno-unused-function", "-Wno-ignored-optimization-argument"]

extensions = [
    Extension(
        ".".join(source.with_suffix("").parts),
        [str(source)],
        extra_compile_args=[*FLAGS, *(["-O3", *INLINING] if source.stem == "engine" else ["-O2"])],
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
