"""Load time and warm question time on JSON Lines articles, for OQA or for tantivy with transformers.

python eval/passage_speed.py oqa|peer ARTICLE_DIRECTORY QUESTIONS.jsonl QUESTION_COUNT

The peer needs tantivy, torch and transformers. It re-ranks 10 passages and reads 3, with the models that OQA uses.
"""

import gzip
import json
import sys
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

type Ask = Callable[[str], object]


def load_oqa(articles: Path, directory: Path) -> Callable[[], Ask]:
    import oqa

    kb = oqa.open(directory / "oqa.duckdb")
    kb.load(articles)
    return lambda: kb.ask


def load_peer(articles: Path, directory: Path) -> Callable[[], Ask]:
    import tantivy

    builder = tantivy.SchemaBuilder()
    for field in ("title", "text"):
        builder.add_text_field(field, stored=True, tokenizer_name="en_stem")
    index = tantivy.Index(builder.build(), path=str(directory))
    writer = index.writer()
    for path in sorted(articles.iterdir()):
        with gzip.open(path, "rt", encoding="utf-8") as lines:
            for record in map(json.loads, lines):
                for paragraph in record["text"].split("\n\n"):
                    if text := " ".join(paragraph.split()):
                        writer.add_document(tantivy.Document(title=record["title"], text=text))
    writer.commit()
    writer.wait_merging_threads()
    index.reload()
    return lambda: create_peer_pipeline(index)


def create_peer_pipeline(index) -> Ask:
    import torch
    from transformers import AutoModelForQuestionAnswering, AutoModelForSequenceClassification, AutoTokenizer

    def load_model(model_class, name: str) -> Callable:
        model, tokenizer = model_class.from_pretrained(name), AutoTokenizer.from_pretrained(name)
        # One pair a call, since padding makes a batch slower on a CPU.
        return lambda question, text: model(**tokenizer(question, text, truncation=True, return_tensors="pt"))

    rerank = load_model(AutoModelForSequenceClassification, "cross-encoder/ms-marco-MiniLM-L6-v2")
    read = load_model(AutoModelForQuestionAnswering, "deepset/tinyroberta-squad2")
    searcher = index.searcher()

    @torch.inference_mode()
    def ask(question: str) -> object:
        query, _ = index.parse_query_lenient(question, ["title", "text"])
        documents = [searcher.doc(address) for _, address in searcher.search(query, 10).hits]
        texts = [f"{each['title'][0]}. {each['text'][0]}" for each in documents]
        texts.sort(key=lambda text: -rerank(question, text).logits.item())
        return [read(question, text) for text in texts[:3]]

    return ask


def measure_call[T](function: Callable[..., T], *arguments: object) -> tuple[T, float, float]:
    """Return the result, the wall seconds and the CPU seconds."""
    wall, cpu = time.perf_counter(), time.process_time()
    result = function(*arguments)
    return result, time.perf_counter() - wall, time.process_time() - cpu


def main(side: str, articles: str, questions_path: str, question_count: str) -> None:
    lines = Path(questions_path).read_text(encoding="utf-8").splitlines()[: int(question_count) + 1]
    with TemporaryDirectory() as directory:
        load = {"oqa": load_oqa, "peer": load_peer}[side]
        create_pipeline, wall, cpu = measure_call(load, Path(articles), Path(directory))
        print(f"{side}: load {wall:.1f} s, CPU {cpu:.1f} s")
        ask = create_pipeline()
        _, walls, cpus = zip(*[measure_call(ask, json.loads(line)["question"]) for line in lines][1:], strict=True)
        print(f"{side}: median warm question {1000 * median(walls):.0f} ms, CPU {1000 * median(cpus):.0f} ms")


if __name__ == "__main__":
    main(*sys.argv[1:])
