"""Ships the root bench.toml inside the package, so that the repository holds one copy of it."""

from pathlib import Path

from setuptools import setup
from setuptools.command.build_py import build_py


class BuildWithSettings(build_py):
    def run(self) -> None:
        super().run()
        if not self.editable_mode:
            self.copy_file("bench.toml", str(Path(self.build_lib, "bench", "bench.toml")))


setup(cmdclass={"build_py": BuildWithSettings})
