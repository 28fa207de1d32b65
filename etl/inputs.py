"""The files that a load names, and the source that each falls to."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from oqa.etl.files import plain_name
from oqa.kbs.directories import SkipHandler, list_files
from oqa.kbs.errors import OqaError

_DOCUMENTATION_NAME = re.compile(r"(?:licen[cs]e|copying|notice|changelog)(?:\.(?:md|txt|rst))?", re.IGNORECASE)
_README_NAME = re.compile(r"readme(?:\.(?:md|txt|rst))?", re.IGNORECASE)
_HIVE_PARTITION = re.compile(r"[^=]+=.*")


@dataclass(frozen=True)
class Input:
    path: Path
    source: str
    is_in_folder: bool

    @property
    def is_directory_readme(self) -> bool:
        return self.is_in_folder and bool(_README_NAME.fullmatch(self.path.name))


def find_inputs(paths: Iterable[Path], store_path: Path, on_skip: SkipHandler) -> list[Input]:
    """Each file once, however often it is named. `on_skip` is told what a directory's listing excludes."""
    found: dict[Path, Input] = {}
    store_path = store_path.resolve()
    for path in paths:
        if path.is_dir():
            inside = _list_directory_inputs(path, store_path, on_skip)
            if not inside:
                raise OqaError(f"{path} holds no files to load; check that it is the right folder")
        elif not path.exists():
            raise OqaError(f"{path} does not exist; check the path")
        elif not path.is_file():
            raise OqaError(f"{path} is a pipe or a device, which cannot be read twice; save it to a file first")
        elif path.resolve() == store_path:
            raise OqaError(f"{path} is the store itself; name the files to load into it")
        else:
            inside = [Input(path, _get_source_name(path), is_in_folder=False)]
        for file in inside:
            found.setdefault(file.path.resolve(), file)
    if not found:
        raise OqaError("there is nothing to load; name a file or a folder")
    return list(found.values())


def _list_directory_inputs(directory: Path, store_path: Path, on_skip: SkipHandler) -> list[Input]:
    def is_candidate(path: Path) -> bool:
        # Closing any descriptor of the store would release this process's lock on it, so it is never opened here.
        return not _DOCUMENTATION_NAME.fullmatch(path.name) and path.resolve() != store_path

    return [
        Input(path, _get_source_name(path, path.relative_to(directory).parts[:-1]), is_in_folder=True)
        for path in list_files(directory, on_skip, is_candidate)
    ]


def _get_source_name(path: Path, subdirectories: tuple[str, ...] = ()) -> str:
    parent_names = [parent.name for parent in path.parent.resolve().joinpath(path.name).parents]
    if _HIVE_PARTITION.fullmatch(parent_names[0]) and (
        table_name := next(name for name in parent_names if not _HIVE_PARTITION.fullmatch(name))
    ):
        return table_name
    return subdirectories[0] if subdirectories else plain_name(path).stem
