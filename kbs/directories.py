"""The files of a directory that a command may read: no credentials, dependencies or ignored paths."""

import logging
import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from uuid import uuid4

from pathspec import GitIgnoreSpec

from oqa.kbs.connections import is_store_file
from oqa.kbs.errors import OqaError

type SkipHandler = Callable[[str], object]
type _IgnoreRules = tuple[tuple[Path, GitIgnoreSpec], ...]

_SYSTEM_NAME = re.compile(
    r"[.~].*|.*(?:~|\.oqa-tmp|\.(?:duckdb|db|ddb)\.(?:wal|tmp)|\.(?:sqlite3?|db)-(?:wal|shm|journal))"
    r"|__MACOSX|__pycache__|_SUCCESS|thumbs\.db|desktop\.ini",
    re.IGNORECASE,
)
_DEPENDENCY_NAME = re.compile(
    r"node_modules|bower_components|jspm_packages|(?:site|dist)-packages|__pypackages__|venv|.+\.(?:egg|dist)-info"
    r"|(?:package(?:-lock)?|npm-shrinkwrap|composer)\.json|.+\.lock"
)
# A file that identifies its directory as an environment, a build cache or vendored code.
_DEPENDENCY_MARKERS = ("pyvenv.cfg", "conda-meta", "CACHEDIR.TAG", "autoload.php", "modules.txt", "Manifest.lock")
_CREDENTIAL_NAME = re.compile(
    r"(?:.*[-_. ])?(?:credentials?|creds|secrets|passwords|passwd|(?:api|access|private|secret)[-_ ]?keys?"
    r"|client[-_]?secret|service[-_]?account(?:[-_]?key)?|(?:access|auth|api|oauth|refresh)[-_]?tokens?"
    r"|(?:recovery|backup)[-_ ]codes|htpasswd|kubeconfig|(?:bitwarden|lastpass|1password)[-_]?export)(?:[-_. ].*)?"
    r"|(?:.*[-_.])?(?:secret|password|token)(?:\.\w+)?|(?:auth|tokens|keys)\.(?:json|ya?ml|toml)|cookies\.(?:txt|sqlite)"
    r"|id_(?:rsa|dsa|ecdsa|ed25519).*|.*\.(?:pem|key|p8|p12|pfx|jks|keystore|kdbx|ppk|env|tfvars|tfstate(?:\.backup)?)",
    re.IGNORECASE,
)
_CREDENTIAL_CONTENT = re.compile(
    rb"-----BEGIN [A-Z ]*PRIVATE KEY"
    rb'|"(?:private_?key|client_?secret|(?:refresh|access)_?token|(?:aws_?)?secret_?access_?key|api_?key)"\s*:\s*"[^"]',
    re.IGNORECASE,
)
_SAMPLE_BYTES = 4096


def _log_skip(message: str) -> None:
    logging.getLogger("oqa").warning("not read: %s", message)


def list_files(
    directory: Path,
    on_skip: SkipHandler = _log_skip,
    is_candidate: Callable[[Path], bool] = lambda path: True,
) -> list[Path]:
    """Return the files under `directory` that satisfy `is_candidate`, each once, in a stable order.

    `on_skip` gets one message for each excluded candidate or subdirectory. Hidden and system files are not reported.
    """
    root = directory.resolve()
    visited = {root}

    def walk(parent: Path, rules: _IgnoreRules, messages: list[str]) -> Iterator[Path]:
        for path in sorted(parent.iterdir(), key=lambda path: (path.is_symlink(), path.is_dir(), path.name)):
            if _SYSTEM_NAME.fullmatch(path.name) or not (path.is_dir() or (path.is_file() and is_candidate(path))):
                continue
            if reason := _get_skip_reason(parent.resolve() / path.name, root, rules):
                messages.append(f"{path} {reason}")
            elif (target := path.resolve()) not in visited:
                visited.add(target)
                yield from walk(path, rules + _read_ignore_rules(target), messages) if path.is_dir() else [path]

    try:
        inherited_rules, own_rules = _read_inherited_rules(root), _read_ignore_rules(root)
        messages: list[str] = []
        files = list(walk(directory, inherited_rules + own_rules, messages))
        if not files and _ignores_everything(root, own_rules):
            messages, visited = [], {root}
            files = list(walk(directory, (), messages))
    except OSError as error:
        raise OqaError(f"cannot read {error.filename}: {error.strerror}; check its permissions") from error
    if messages and not files:
        raise OqaError(f"every file in {directory} was skipped ({messages[0]}); give a file by name to read it")
    for message in messages:
        on_skip(message)
    return files


def may_hold_credentials(path: Path) -> bool:
    with path.open("rb") as file:
        return bool(_CREDENTIAL_NAME.fullmatch(path.name) or _CREDENTIAL_CONTENT.search(file.read(_SAMPLE_BYTES)))


def _get_skip_reason(path: Path, root: Path, rules: _IgnoreRules) -> str | None:
    if path.is_symlink():
        target = path.resolve()
        if not target.is_relative_to(root):
            return "is a symbolic link that leads outside the directory"
        # A link must not give access to a path that is excluded under its own name.
        target_rules: _IgnoreRules = rules
        for step in reversed([target, *target.parents][: len(target.relative_to(root).parts)]):
            if reason := _get_skip_reason(step, root, target_rules):
                return f"links to a path that {reason}"
            target_rules += _read_ignore_rules(step)
    is_directory = path.is_dir()
    if _DEPENDENCY_NAME.fullmatch(path.name) or (
        is_directory and any(os.path.lexists(path / marker) for marker in _DEPENDENCY_MARKERS)
    ):
        return "holds or lists software dependencies"
    if path.name.endswith(".feedback.jsonl"):
        return "is an OQA feedback file"
    if _CREDENTIAL_NAME.fullmatch(path.name):
        return "may hold credentials"
    if _is_ignored(path, is_directory, rules):
        return "is listed in .gitignore"
    if is_directory:
        return None
    with path.open("rb") as file:
        sample = file.read(_SAMPLE_BYTES)
    if sample[8:12] == b"DUCK":
        return "is an OQA store" if is_store_file(path) else None
    return "may hold credentials" if _CREDENTIAL_CONTENT.search(sample) else None


def _read_ignore_rules(directory: Path) -> _IgnoreRules:
    path = directory / ".gitignore"
    if not path.is_file():
        return ()
    lines = path.read_text(encoding="utf-8-sig", errors="surrogateescape").splitlines()
    return ((directory, GitIgnoreSpec.from_lines(filter(_is_valid_pattern, lines))),)


def _is_valid_pattern(line: str) -> bool:
    """Git skips an invalid pattern, where pathspec raises an error."""
    try:
        GitIgnoreSpec.from_lines([line])
    except ValueError, re.error:
        return False
    return True


def _read_inherited_rules(root: Path) -> _IgnoreRules:
    """Return the rules of the parent directories, up to the repository's root, unless they ignore all of `root`."""
    rules: _IgnoreRules = ()
    for child, parent in zip([root, *root.parents], root.parents, strict=False):
        if os.path.lexists(child / ".git"):
            break
        rules = _read_ignore_rules(parent) + rules
    return () if _ignores_everything(root, rules) else rules


def _ignores_everything(directory: Path, rules: _IgnoreRules) -> bool:
    """True for `data/`, `data/*` and `*`, which the user overrides by naming the directory."""
    return _is_ignored(directory / uuid4().hex, False, rules)


def _is_ignored(path: Path, is_directory: bool, rules: _IgnoreRules) -> bool:
    """The innermost .gitignore that has a matching pattern decides."""
    for directory, spec in reversed(rules):
        if path.is_relative_to(directory):
            is_match = spec.check_file(path.relative_to(directory).as_posix() + "/" * is_directory).include
            if is_match is not None:
                return is_match
    return False
