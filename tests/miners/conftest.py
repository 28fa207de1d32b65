import random

import pyarrow as pa
import pytest

from oqa.kbs import shuffle
from oqa.kbs.store import Store
from oqa.kbs.triples import FileFacts
from oqa.kbs.writer import write_facts


class Knowledge:
    """A real store, and generated input for both miners."""

    def __init__(self, folder):
        self.folder = folder
        self.store = Store(folder / "kb.duckdb")

    def load(self, **sources):
        def facts(source, rows):
            batch = pa.record_batch(
                [pa.array(column, pa.large_string()) for column in zip(*rows, strict=True)], ["arg1", "rel", "arg2"]
            )
            return FileFacts(f"{source}.tsv", source, [batch])

        write_facts(self.store, [facts(source, rows) for source, rows in sources.items()])

    def sql(self, statement):
        with self.store.read() as cursor:
            return cursor.execute(statement).fetchall()

    def file(self, name, text):
        path = self.folder / name
        path.write_bytes(text.encode())
        return path

    def cluster_file(self, clusters):
        return self.file("clusters.txt", "".join("\t".join(f"q:{q}" for q in cluster) + "\n" for cluster in clusters))

    @staticmethod
    def random_facts(seed, count):
        rng = random.Random(seed)
        relations = ["admire", "follow", "help", "know", "never help", "not know", "teach"]
        return [(f"P{rng.randrange(25)}", rng.choice(relations), f"P{rng.randrange(25)}") for _ in range(count)]

    @staticmethod
    def random_clusters(seed, count):
        rng = random.Random(seed)
        frames = ["who wrote {}?", "Who is the author of {}", "{} author", "where does {} live", "{}", "{} and {}"]
        frames += ["what is the name of the man who long ago first wrote {}", "what did {} do"]
        words = ["red", "fox", "hill", "of", "old", "sea", "author", "who"]
        clusters = []
        for _ in range(count):
            filler = " ".join(rng.choices(words, k=rng.randint(1, 7)))
            clusters.append([frame.replace("{}", filler) for frame in rng.sample(frames, rng.randint(2, 4))])
        return clusters


@pytest.fixture
def set_memory(monkeypatch):
    """Goes below the least limit that a user may give, so that small inputs spill into many partitions."""
    return lambda size: monkeypatch.setattr(shuffle, "DEFAULT_MEMORY", size)


@pytest.fixture
def kb(tmp_path):
    return Knowledge(tmp_path)
