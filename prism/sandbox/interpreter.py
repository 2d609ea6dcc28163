"""Which files make up a Python installation: all that a job may see of the machine."""

from __future__ import annotations

import json
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from profilers.errors import InputError

OWN_PACKAGES = ("prism", "profilers", "skills_kb", "evaluation")
# Not all of /usr or /etc: container images keep projects in /usr/src, and /etc holds secrets.
# fmt: off
SYSTEM = (
    "/bin", "/lib", "/lib64", "/usr/bin", "/usr/lib", "/usr/lib64", "/usr/local/lib", "/usr/local/lib64",
    "/usr/share/zoneinfo", "/usr/share/fonts", "/etc/alternatives", "/etc/ld.so.cache", "/etc/fonts",
    "/sys/devices/system/cpu", "/nix/store",
)
# fmt: on
QUESTION = (
    "import json, sys; print(json.dumps([sys.version.split()[0], sys.prefix, sys.base_prefix, sys.path]))"
)


@dataclass(frozen=True)
class Interpreter:
    executable: Path
    version: str
    prefixes: tuple[Path, ...]
    sites: tuple[Path, ...]

    @classmethod
    def find(cls, python: str | os.PathLike[str] | None) -> Interpreter:
        if python is None:
            executable = sys.executable
            version, prefix, base, path = sys.version.split()[0], sys.prefix, sys.base_prefix, sys.path
        else:
            executable = shutil.which(python) or os.fspath(python)
            try:
                asked = subprocess.run([executable, "-I", "-c", QUESTION], capture_output=True, timeout=60)
                version, prefix, base, path = json.loads(asked.stdout)
            except (OSError, ValueError, subprocess.TimeoutExpired):
                raise InputError(f"{python} is not a Python interpreter that can be run") from None
            if [int(part) for part in version.split(".")[:2]] < [3, 10]:
                raise InputError(f"{python} is Python {version}; the sandbox needs 3.10 or later")
        # Other entries are the working folder and editable installs: checkouts, which stay hidden.
        sites = [Path(entry) for entry in path if Path(entry).name in ("site-packages", "dist-packages")]
        where = Path(os.path.normpath(Path(executable).absolute()))
        return cls(where, version, (Path(prefix), Path(base)), tuple(filter(Path.is_dir, sites)))

    def visible(self) -> list[Path]:
        """Parts of each prefix, never the whole: it may be a project's folder, or ~/.local."""
        link, prefixes = self.executable, list(self.prefixes)
        while link.is_symlink():
            link = Path(os.path.normpath(link.parent / link.readlink()))
            prefixes.append(link.parent.parent)
        parts = [prefix / part for prefix in prefixes for part in ("bin", "lib", "lib64", "pyvenv.cfg")]
        zones = [prefix / "share" / "zoneinfo" for prefix in self.prefixes]
        return [*map(Path, SYSTEM), *parts, *zones, *self.sites, self.executable]

    def hidden(self) -> list[Path]:
        return [site / name for site in self.sites for name in OWN_PACKAGES if (site / name).is_dir()]

    def uncompiled(self, modules: Iterable[str]) -> list[str]:
        """Those of these packages that have no bytecode yet, in a place where it can be written."""
        cached = f"__pycache__/__init__.cpython-{''.join(self.version.split('.')[:2])}.pyc"
        folders = [(name, site.joinpath(*name.split("."))) for name in modules for site in self.sites]
        return [
            name
            for name, folder in folders
            if (folder / "__init__.py").exists()
            and os.access(folder, os.W_OK)
            and not (folder / cached).exists()
        ]

    def versions(self) -> dict[str, str]:
        """Read from folder names: parsing the metadata of a few hundred distributions takes a second."""
        found = {}
        for site in reversed(self.sites):
            for entry in site.glob("*-info"):
                if named := re.match(r"([^-]+)-(\d[^-]*?)(-.*)?\.(dist|egg)-info$", entry.name):
                    found[distribution_name(named[1])] = named[2]
        found.pop("prism-ds-agent", None)
        return {**found, "python": self.version}


def distribution_name(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()
