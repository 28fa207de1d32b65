"""tantivy and pyoxigraph on the same facts.

Unpacking and parsing the files is done for them, outside the clock, and they use every core.
"""

import gzip
import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from urllib.parse import quote

from speed.harness import seconds

FIELDS = ("arg1", "rel", "arg2")
RERANKED = 50
ENCODED_AT_ONCE = 16


def read_triples(folder: Path) -> Iterator[tuple[str, ...]]:
    """TSV with arg1, rel and arg2 first, or the name and value records of the 2014 release."""
    for path in sorted(folder.rglob("*.gz")):
        with gzip.open(path, "rt", encoding="utf-8", newline="\n") as lines:
            pairs = path.name.endswith(".txt.gz")
            if not pairs:
                next(lines)
            for line in lines:
                fields = line.rstrip("\n").split("\t")
                yield tuple(fields[1:6:2] if pairs else fields[:3])


def index_with_tantivy(kb: Path, folder: Path) -> float:
    import tantivy

    triples = list(read_triples(kb))
    builder = tantivy.SchemaBuilder()
    for field in FIELDS:
        builder.add_text_field(field, stored=True, tokenizer_name="en_stem", index_option="freq")
    folder.mkdir()

    def index() -> None:
        writer = tantivy.Index(builder.build(), str(folder)).writer(heap_size=1 << 30)
        for arg1, rel, arg2 in triples:
            writer.add_document(tantivy.Document(arg1=arg1, rel=rel, arg2=arg2))
        writer.commit()
        writer.wait_merging_threads()

    return seconds(index)


def write_ntriples(kb: Path, path: Path) -> None:
    iri = cache(lambda text: f"<x:{quote(text)}>")
    with path.open("w") as file:
        file.writelines(f"{iri(arg1)} {iri(rel)} {iri(arg2)} .\n" for arg1, rel, arg2 in read_triples(kb))


def load_with_oxigraph(ntriples: Path, folder: Path) -> float:
    import pyoxigraph

    store = pyoxigraph.Store(str(folder))
    spent = seconds(store.bulk_load, path=ntriples, format=pyoxigraph.RdfFormat.N_TRIPLES, lenient=True)
    # Compacted before its size is taken, at no cost to its time.
    store.optimize()
    return spent


class RerankedSearch:
    """BM25 over triples, with the best re-ranked by the encoder that OQA uses."""

    def __init__(self, folder: Path) -> None:
        import onnxruntime
        import tantivy
        from tokenizers import Tokenizer

        from oqa.similarity.encoder import NETWORK_FILE, TOKENIZER_FILE, Encoder

        self.index = tantivy.Index.open(str(folder))
        self.searcher = self.index.searcher()
        files = Encoder().folder
        self.tokenizer = Tokenizer.from_file(str(files / TOKENIZER_FILE)).compile()
        self.session = onnxruntime.InferenceSession(str(files / NETWORK_FILE))

    def ask(self, question: str) -> str | None:
        return self.ask_many([question])[0]

    def ask_many(self, questions: list[str]) -> list[str | None]:
        found = [self._search(question) for question in questions]
        vectors = self._encode({*questions, *(text for texts in found for text in texts)})
        return [
            max(texts, key=lambda text: vectors[text] @ vectors[question], default=None)
            for question, texts in zip(questions, found, strict=True)
        ]

    def _search(self, question: str) -> list[str]:
        query, _ = self.index.parse_query_lenient(" ".join(re.findall(r"\w+", question.lower())), list(FIELDS))
        hits = self.searcher.search(query, RERANKED, count=False).hits
        documents = (self.searcher.doc(address) for _, address in hits)
        return [" ".join(document[field][0] for field in FIELDS) for document in documents]

    def _encode(self, texts: set[str]) -> dict:
        import numpy as np

        # In order of length, so that little time goes on padding.
        pieces = sorted(((self.tokenizer.encode(text, padding=None).ids, text) for text in texts), key=_length)
        vectors = {}
        for start in range(0, len(pieces), ENCODED_AT_ONCE):
            group = pieces[start : start + ENCODED_AT_ONCE]
            ids = np.array([[*ids, *[0] * (_length(group[-1]) - len(ids))] for ids, _ in group], np.int64)
            mask = (ids != 0).astype(np.int64)
            states = self.session.run(None, {"input_ids": ids, "attention_mask": mask, "token_type_ids": ids * 0})[0]
            sums = (states * mask[..., None].astype(np.float32)).sum(axis=1)
            sums /= np.linalg.norm(sums, axis=1, keepdims=True)
            vectors.update(zip((text for _, text in group), sums, strict=True))
        return vectors


def _length(piece: tuple[list[int], str]) -> int:
    return len(piece[0])
