import re
import subprocess
import sys
import tomllib
from fnmatch import fnmatch
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[2]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))
SETUP = PROJECT["tool"]["setuptools"]


def source_files():
    for package, folder in SETUP["package-dir"].items():
        for path in (ROOT / folder).rglob("[!.]*", recurse_symlinks=False):
            if path.is_file() and "__pycache__" not in path.parts:
                yield package, path.relative_to(ROOT / folder)


def test_every_package_folder_is_listed():
    found = {".".join([package, *path.parent.parts]) for package, path in source_files() if path.suffix == ".py"}
    assert found == set(SETUP["packages"])


def test_every_data_file_ships():
    patterns = [prefix + pattern for pattern in SETUP["package-data"]["*"] for prefix in ("", "*/")]
    others = [path for _, path in source_files() if path.suffix != ".py"]
    assert [path for path in others if not any(fnmatch(str(path), pattern) for pattern in patterns)] == []


def test_every_dependency_is_pinned_to_a_version_that_it_allows():
    lines = (ROOT / "constraints.txt").read_text(encoding="utf-8").splitlines()
    assert all(re.fullmatch(r"[\w.-]+==[\w.]+", line) for line in lines)
    pins = {canonicalize_name(name): version for name, version in (line.split("==") for line in lines)}
    extras = PROJECT["project"]["optional-dependencies"].values()
    for needed in map(Requirement, sum(extras, PROJECT["project"]["dependencies"])):
        assert canonicalize_name(needed.name) in pins, f"{needed.name}: install it, then run make constraints"
        assert pins[canonicalize_name(needed.name)] in needed.specifier


def run_find_python(search_path):
    command = ["/bin/sh", ROOT / "tools/find-python", "{}.{}".format(*sys.version_info)]
    return subprocess.run(command, env={"PATH": str(search_path)}, capture_output=True, text=True)


def test_find_python_skips_other_versions_and_falls_back_to_uv(tmp_path):
    (tmp_path / "python3").write_text("#!/bin/sh\nexit 1\n")
    (tmp_path / "python3").chmod(0o755)
    failure = run_find_python(tmp_path)
    assert (failure.returncode, failure.stdout, failure.stderr.count("\n")) == (1, "", 1)
    (tmp_path / "uv").write_text(
        '#!/bin/sh\n[ "$2" = install ] && : > "$0.done" || { [ -e "$0.done" ] && echo /uv; }\n'
    )
    (tmp_path / "uv").chmod(0o755)
    assert run_find_python(tmp_path).stdout.split()[-1] == "/uv"
    (tmp_path / "python").symlink_to(sys.executable)
    assert run_find_python(tmp_path).stdout == f"{tmp_path / 'python'}\n"
