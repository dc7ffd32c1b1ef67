# SPDX-License-Identifier: MIT
"""Compiles the library into the extension, which uses the stable ABI of Python 3.9."""

import re
import sysconfig
from pathlib import Path

from setuptools import Extension, setup

# Free-threaded Python has no stable ABI, so it gets a wheel of its own.
STABLE = not sysconfig.get_config_var("Py_GIL_DISABLED")

setup(
    version=re.findall(r'GPUEV_VERSION "(.*)"', Path("core/include/gpuev.h").read_text())[0],
    license="MIT",  # here, since old and new setuptools disagree on its form in pyproject.toml
    ext_modules=[
        Extension(
            "gpuev._core",
            ["core/src/gpuev.c", *sorted(map(str, Path("native").glob("*.c")))],
            include_dirs=["core/include"],
            define_macros=[("GPUEV_EMBED", None)],
            extra_compile_args=["-std=c11", "-fvisibility=hidden", "-pthread"],
            extra_link_args=["-pthread", "-ldl"],
            py_limited_api=STABLE,
        )
    ],
    options={"bdist_wheel": {"py_limited_api": "cp39"}} if STABLE else {},
)
