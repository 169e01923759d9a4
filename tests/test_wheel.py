import shutil
import subprocess
import sys
from zipfile import ZipFile

from support.paths import ROOT

FOLDERS = ("attackers", "bench", "core", "defenders", "reports", "tasks", "victims")


def test_the_wheel_holds_every_source_and_data_file_under_one_name(tmp_path):
    for folder in FOLDERS:
        shutil.copytree(ROOT / folder, tmp_path / folder, ignore=shutil.ignore_patterns("__pyc*"))
    expected = {
        f"textsiege/{path.relative_to(tmp_path).as_posix()}" for path in tmp_path.rglob("*.*")
    }
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, tmp_path)
    command = [sys.executable, "-m", "build", "--wheel", "--no-isolation"]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    with ZipFile(next((tmp_path / "dist").iterdir())) as wheel:
        assert {name for name in wheel.namelist() if ".dist-info/" not in name} == expected
