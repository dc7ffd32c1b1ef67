# SPDX-License-Identifier: MIT
"""Compiles the library into the extension, which uses the stable ABI of Python 3.9.

On Linux it also builds gpuev-run and the library that it injects.
"""

import os.path
import re
import sys
import sysconfig
from pathlib import Path

from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

# Free-threaded Python has no stable ABI, so it gets a wheel of its own.
STABLE = not sysconfig.get_config_var("Py_GIL_DISABLED")

# A checkout has these links, and an sdist their files. A release tarball holds each file only once.
LINKS = {
    "core/include": "include",
    "core/run": "run",
    "core/src": "src",
    "COPYING": "COPYING",
    "README.md": "docs/python.md",
}
for name, target in LINKS.items():
    link = Path(name)
    if not link.exists():
        link.parent.mkdir(exist_ok=True)
        link.symlink_to(Path(*[".."] * (len(link.parts) + 1), target))

# The manual's other pages are not in the package, so a link to one becomes its name.
README = re.sub(
    r"\[([^][]+)\]\(([\w./-]+)(#[\w-]+)?\)",
    lambda link: f"{link[1]} (`{os.path.normpath('docs/' + link[2])}` in gpuev's source)",
    Path("README.md").read_text(encoding="utf-8"),
)

# What the extension and the injected library both hold: gpuev, and the report on a hang.
SHARED = "src/gpuev run/say run/hang run/hang_native run/hang_python run/hang_frames".split()


class BuildWithLauncher(build_ext):
    """Adds gpuev-run as a program of its own: Python would change the signals that it passes on."""

    # Under the prefix. "pip install --target" would drop a folder that is named lib.
    BINDIR, LIBDIR = "bin", "libexec/gpuev"

    def objects(self, *sources):
        return self.compiler.compile(
            [f"core/{source}.c" for source in sources],
            output_dir=os.path.join(self.build_temp, "run"),
            include_dirs=["core/include"],
            macros=[
                ("GPUEV_EMBED", None),
                ("RUN_BINDIR", f'"/usr/local/{self.BINDIR}"'),
                ("RUN_LIBDIR", f'"/usr/local/{self.LIBDIR}"'),
            ],
            extra_postargs=["-std=c11", "-pthread", "-g0"],
        )

    def build_extensions(self):
        super().build_extensions()
        launcher = os.path.join(self.build_temp, "gpuev-run")
        library = os.path.join(self.build_temp, "libgpuev-run.so")
        self.compiler.link_executable(
            self.objects("run/launcher", "run/say", "run/seconds"),
            launcher,
            extra_postargs=["-pthread"],
        )
        self.compiler.link_shared_object(
            self.objects("run/inject", "run/pace", "run/copies", "run/seconds", *SHARED),
            library,
            extra_postargs=["-pthread", "-ldl", "-Wl,--version-script=core/run/inject.map"],
        )
        self.distribution.data_files = [(self.BINDIR, [launcher]), (self.LIBDIR, [library])]


setup(
    cmdclass={"build_ext": BuildWithLauncher} if sys.platform == "linux" else {},
    long_description=README,
    long_description_content_type="text/markdown",
    version=re.findall(r'GPUEV_VERSION "(.*)"', Path("core/include/gpuev.h").read_text())[0],
    license="MIT",  # here, since old and new setuptools disagree on its form in pyproject.toml
    ext_modules=[
        Extension(
            "gpuev._core",
            [*(f"core/{name}.c" for name in SHARED), *sorted(map(str, Path("native").glob("*.c")))],
            include_dirs=["core/include"],
            define_macros=[("GPUEV_EMBED", None)],
            extra_compile_args=["-std=c11", "-fvisibility=hidden", "-pthread"],
            extra_link_args=["-pthread", "-ldl"],
            py_limited_api=STABLE,
        )
    ],
    options={"bdist_wheel": {"py_limited_api": "cp39"}} if STABLE else {},
)
