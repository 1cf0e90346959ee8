"""An editable install hides what a wheel leaves out."""

import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

ROOT = Path(__file__).parents[1]
HOMES = {"benchmarks": "acbench/benchmarks", "models": "acbench/models", "wrappers": "acbench/wrappers"}


def test_the_wheel_holds_every_module_and_data_file_and_nothing_else(tmp_path):
    litter = shutil.ignore_patterns("__pycache__", "*.egg-info", ".*")
    for name in (*HOMES, "src"):
        shutil.copytree(ROOT / name, tmp_path / name, symlinks=True, ignore=litter)
    for name in ("setup.cfg", "pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, tmp_path)
    expected = {
        f"{package}/{path.relative_to(tmp_path / name)}"
        for name, package in HOMES.items()
        for path in (tmp_path / name).rglob("*")
        if path.is_file()
    } | {f"acbench/{path.name}" for path in (tmp_path / "src/acbench").iterdir() if path.is_file()}

    build = "from setuptools import build_meta; build_meta.build_wheel('dist')"
    subprocess.run([sys.executable, "-c", build], cwd=tmp_path, check=True, capture_output=True)
    [wheel] = (tmp_path / "dist").iterdir()
    with zipfile.ZipFile(wheel) as archive:
        assert {name for name in archive.namelist() if ".dist-info/" not in name} == expected
