"""File modes: an output is never more readable than its inputs or the file that it replaces."""

import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from uuid import uuid4


def get_mode(path: Path) -> int:
    return stat.S_IMODE(path.stat().st_mode)


def compute_mode_mask(inputs: Iterable[Path], group_id: int) -> int:
    """Return the permission bits that an output in group `group_id` may have. Missing `inputs` are ignored."""
    mask = 0o7777
    for path in inputs:
        with suppress(OSError, ValueError):
            status = path.stat()
            is_group_readable, is_world_readable = status.st_mode & stat.S_IRGRP, status.st_mode & stat.S_IROTH
            if not (is_group_readable and (is_world_readable or status.st_gid == group_id)):
                mask &= ~stat.S_IRWXG
            if not is_world_readable:
                mask &= ~stat.S_IRWXO
    return mask


def restrict_mode(path: Path, inputs: Iterable[Path]) -> None:
    """Remove from `path` the access of any user who cannot read all of `inputs`."""
    mode = get_mode(path)
    if (restricted_mode := mode & compute_mode_mask(inputs, path.stat().st_gid)) != mode:
        path.chmod(restricted_mode)


def copy_permissions(source: Path, target: Path) -> None:
    """Give `target` the mode of `source` and, as far as this user may, its owner and group."""
    status = source.stat()
    for user_id, group_id in ((-1, status.st_gid), (status.st_uid, -1)):
        with suppress(OSError):
            os.chown(target, user_id, group_id)
    # A file system without modes, such as FAT, refuses chmod and gives every file the same mode.
    if get_mode(target) != get_mode(source):
        target.chmod(get_mode(source))
    restrict_mode(target, [source])


def create_restricted_file(path: Path, inputs: Iterable[Path]) -> None:
    """Create `path` if it is missing. It is at no time more readable than `inputs`."""
    inputs = list(inputs)
    os.close(os.open(path, os.O_CREAT | os.O_WRONLY, 0o666 & compute_mode_mask(inputs, os.getegid())))
    restrict_mode(path, inputs)


@contextmanager
def replace_atomically(path: Path, inputs: Iterable[Path] = ()) -> Iterator[Path]:
    """Yield an empty file that replaces `path` once complete, so that a killed writer leaves no partial file."""
    target = path.resolve()
    draft = target.with_name(f".{uuid4().hex}.draft")
    try:
        create_restricted_file(draft, [target, *inputs])
        yield draft
        draft.replace(target)
    finally:
        with suppress(OSError):
            draft.unlink()
