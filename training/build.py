"""Rebuilds what the package ships: rewrites, templates and the default model.

python -m training.build --data DATA
"""

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

import click

import oqa
from oqa.etl.load import load_paths
from oqa.kbs.store import Store
from oqa.ranking.model import DEFAULT_MODEL_PATH, load_default_model
from oqa.rewrite.defaults import write_default_rewrites
from oqa.rewrite.rules import DEFAULTS_FOLDER
from training.closed_weights import train_closed_world
from training.open_weights import train_open_world

PARTS = ("rewrites", "open", "closed")


def _mine_rewrites(store: Store, data: Path, text: Path | None, work_directory: Path) -> None:
    """Extracted facts are included, because they link common verbs to curated relations."""
    store.close()
    extended_kb = oqa.open(shutil.copy(store.path, work_directory / "wider.duckdb"))
    if text:
        extended_kb.load(text)
    else:
        extended_kb.extract(data / "text" / "wikipedia", progress=True)
    write_default_rewrites(DEFAULTS_FOLDER, extended_kb.store)


@click.command()
@click.option("--data", required=True, type=click.Path(exists=True, path_type=Path))
@click.option("--only", multiple=True, type=click.Choice(PARTS), help="Rebuild this part and keep the rest.")
@click.option("--text", type=click.Path(exists=True, path_type=Path), help="Exported extractions, to save extracting.")
def main(data: Path, only: tuple[str, ...], text: Path | None) -> None:
    parts, model = only or PARTS, load_default_model()
    with TemporaryDirectory() as name:
        work_directory = Path(name)
        store = Store(work_directory / "open.duckdb")
        if "rewrites" in parts or "open" in parts:
            load_paths(store, [data / "kb"])
        if "rewrites" in parts:
            _mine_rewrites(store, data, text, work_directory)
        store.close()
        if "open" in parts:
            model = model.replace_world("open", train_open_world(work_directory / "open.duckdb", data, work_directory))
        if "closed" in parts:
            model = model.replace_world("closed", train_closed_world(work_directory))
    DEFAULT_MODEL_PATH.write_bytes(model.to_bytes())


if __name__ == "__main__":
    main()
