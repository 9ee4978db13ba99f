"""Installs a server's pinned packages, in a folder of its own."""

import shutil
import subprocess
import sys
from pathlib import Path

from .processes import Failure

TOOLS = Path(__file__).parent.parent / ".tools/trial"


class Package:
    def __init__(self, *pins: str) -> None:
        self.pins = pins

    def commands(self, folder: Path) -> list[list[str]]:
        raise NotImplementedError

    def install(self, folder: Path) -> None:
        stamp, wanted = folder / "pins", " ".join(self.pins)
        if stamp.exists() and stamp.read_text() == wanted:
            return
        print(f"Installing {wanted}", file=sys.stderr)
        shutil.rmtree(folder, ignore_errors=True)
        for command in self.commands(folder):
            done = subprocess.run(command, capture_output=True, text=True)
            if done.returncode:
                raise Failure(f"{wanted} did not install: {done.stderr}")
        stamp.write_text(wanted)


class PyPI(Package):
    def commands(self, folder: Path) -> list[list[str]]:
        return [
            [sys.executable, "-m", "venv", str(folder)],
            [f"{folder}/bin/python", "-m", "pip", "install", *self.pins],
        ]


class Npm(Package):
    def commands(self, folder: Path) -> list[list[str]]:
        return [
            ["npm", "install", "--global", "--no-audit", "--no-fund", "--prefix", str(folder), *self.pins]
        ]


class Conda(Package):
    def commands(self, folder: Path) -> list[list[str]]:
        channel = ["--override-channels", "--channel", "conda-forge"]
        return [["micromamba", "create", "--yes", "--prefix", str(folder), *channel, *self.pins]]
