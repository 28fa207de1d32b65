"""The knowledge base that ships with the package, built into a store on first use."""

import os
from pathlib import Path
from tempfile import TemporaryDirectory

from xxhash import xxh3_64

from oqa.kbs.errors import OqaError
from oqa.kbs.schema import FORMAT_VERSION
from oqa.kbs.store import Store

_PACKAGE = Path(__file__).parent


def starter_store() -> Store:
    sources = sorted((_PACKAGE / "data").glob("*.parquet"))
    # The code that lays out a store and keys its names decides its content too.
    content = xxh3_64()
    for file in [*sources, *sorted(_PACKAGE.rglob("*.py")), *sorted(_PACKAGE.glob("*.sql"))]:
        content.update(file.read_bytes())
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    path = cache / "oqa" / f"starter-{FORMAT_VERSION}-{content.hexdigest()}.duckdb"
    if not path.exists():
        try:
            _build(sources, path)
        except OSError as error:
            raise OqaError(
                f"cannot build the starter KB in {path.parent} ({error.strerror}); "
                "set XDG_CACHE_HOME to a folder that you can write to"
            ) from error
    return Store(path)


def _build(sources: list[Path], path: Path) -> None:
    # Only the first question pays for these imports.
    from pyarrow.parquet import ParquetFile

    from oqa.kbs.triples import FileFacts
    from oqa.kbs.writer import write_facts

    path.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=path.parent) as folder:
        draft = Path(folder) / path.name
        write_facts(
            Store(draft), [FileFacts(file.name, file.stem, ParquetFile(file).iter_batches()) for file in sources]
        )
        draft.replace(path)
