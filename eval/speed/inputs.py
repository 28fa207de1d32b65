"""The inputs of one run, and the stores that several rows share."""

import json
import random
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from speed import peers, work
from speed.harness import Run, isolated


@dataclass
class Bench:
    data: Path
    scratch: Path
    batch_size: int
    triples: int
    memory_limit: str | None

    @property
    def kb(self) -> Path:
        return self.data / "kb"

    @property
    def clusters(self) -> list[Path]:
        return sorted((self.data / "paraphrases").glob("*.gz"))

    @cached_property
    def questions(self) -> list[str]:
        """All different: the warm-up, then a batch."""
        lines = (self.data / "questions/webquestions/train.jsonl").read_text(encoding="utf-8").splitlines()
        different = sorted({json.loads(line)["question"] for line in lines})
        return random.Random(0).sample(different, work.WARM_UP + self.batch_size)

    @property
    def few_questions(self) -> list[str]:
        return self.questions[: work.WARM_UP + 200]

    @cached_property
    def our_load(self) -> Run:
        return isolated(work.load, self.scratch / "open.duckdb", [self.kb], self.memory_limit)

    @cached_property
    def tantivy_load(self) -> Run:
        return isolated(peers.index_with_tantivy, self.kb, self.scratch / "tantivy")

    @cached_property
    def oxigraph_load(self) -> Run:
        ntriples = self.scratch / "open.nt"
        isolated(peers.write_ntriples, self.kb, ntriples)
        return isolated(peers.load_with_oxigraph, ntriples, self.scratch / "oxigraph")

    @property
    def store(self) -> Path:
        return self._after(self.our_load, "open.duckdb")

    @property
    def tantivy(self) -> Path:
        return self._after(self.tantivy_load, "tantivy")

    @property
    def oxigraph(self) -> Path:
        return self._after(self.oxigraph_load, "oxigraph")

    @cached_property
    def facts(self) -> int:
        return isolated(work.count_facts, self.store).value

    def _after(self, load: Run, name: str) -> Path:
        return self.scratch / name
