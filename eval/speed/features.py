"""Each feature through each interface, on the starter KB and on the open KB."""

import json
import shutil
from importlib.util import find_spec
from pathlib import Path
from statistics import median

import oqa
from speed.harness import OQA, command_seconds, isolated, seconds
from speed.inputs import Bench
from speed.serving import Client, serving

COUNTRIES = ("Kenya", "Peru", "Norway", "Thailand", "Morocco", "Chile", "Poland", "Vietnam", "Canada", "Egypt")
QUESTIONS = {
    "look-up": "What is the capital of {}?",
    "typed list": "Which cities are in {}?",
    "chain": "What is the population of the capital of {}?",
    "count": "How many countries border {}?",
    "ranking": "What is the largest city in {}?",
    "yes or no": "Is {} in Europe?",
    "unknown": "Who is the mayor of Zxq{}?",
}
QUERY = "?x: ({}, capital, ?c) (?c, population, ?x)"
SQL = "SELECT rel, count(*) FROM triples WHERE arg1 = '{}' GROUP BY rel"
SENTENCE = "The society, which was founded in {}, publishes a journal and meets in {}.\n"


def features(bench: Bench) -> None:
    for name, store in (("starter KB", isolated(_starter_path).value), ("open KB", bench.store)):
        print(f"{f'Features on the {name}, ms':36}{'CLI':>9}{'batch':>9}{'Python':>9}{'HTTP':>9}")
        isolated(_time_reading, store)
        isolated(_time_writing, store, bench.scratch)
        print(flush=True)


def _starter_path() -> Path:
    return oqa.starter().path


def _time_reading(store: Path) -> None:
    kb = oqa.open(store)
    with serving(store) as port:
        for feature, pattern in QUESTIONS.items():
            first, *others = (pattern.format(country) for country in COUNTRIES)
            kb.ask(first)
            # Each interface in this process gets questions that it has not seen.
            alone, together = others[::2], others[1::2]
            _row(
                feature,
                command_seconds(OQA, "ask", "--db", store, first),
                seconds(list, kb.ask_many(together)) / len(together),
                median(seconds(kb.ask, question) for question in alone),
                _over_http(Client(port), first, alone),
            )
    for command, pattern in (("query", QUERY), ("sql", SQL)):
        texts = [pattern.format(country) for country in COUNTRIES[:3]]
        in_python = median(seconds(getattr(kb, command), text) for text in texts)
        _row(command, command_seconds(OQA, command, "--db", store, texts[0]), None, in_python)
    _row("sources", command_seconds(OQA, "sources", "--db", store), None, seconds(kb.sources))


def _over_http(client: Client, first: str, questions: list[str]) -> float:
    client.get("/api/ask", q=first)
    return median(seconds(client.get, "/api/ask", q=question) for question in questions)


def _time_writing(original: Path, scratch: Path) -> None:
    store = Path(shutil.copy(original, scratch / "features.duckdb"))
    kb = oqa.open(store)
    table, pairs, text = scratch / "parcels.csv", scratch / "pairs.jsonl", scratch / "societies.txt"
    rows = (f"Parcel {n},{COUNTRIES[n % 10]},{n % 97}.5,2024-03-{n % 28 + 1:02}\n" for n in range(1000))
    table.write_text("name,destination,weight,sent\n" + "".join(rows))
    examples = ({"question": f"Where did Parcel {n} go?", "answers": [COUNTRIES[n % 10]]} for n in range(10))
    pairs.write_text("".join(json.dumps(example) + "\n" for example in examples))
    text.write_text("".join(SENTENCE.format(1800 + n, COUNTRIES[n % 10]) for n in range(100)))
    exported = scratch / "parcels.parquet"

    def both(feature: str, command: list[object], method: str, *arguments: object, **options: object) -> None:
        from_shell = command_seconds(OQA, *command, "--db", store)
        _row(feature, from_shell, None, seconds(getattr(kb, method), *arguments, **options))

    both("load a table of 1,000 rows", ["load", table], "load", table)
    export = ["export", exported, "--source", "parcels", "--overwrite"]
    both("export it", export, "export", exported, sources="parcels", overwrite=True)
    both("eval 10 questions", ["eval", pairs], "evaluate", pairs)
    _row("train on 10 questions", command_seconds(OQA, "train", pairs, "--db", store))
    if find_spec("en_core_web_sm"):
        _row("extract 100 sentences", command_seconds(OQA, "extract", text, "--db", store))
    _row("drop the table", command_seconds(OQA, "drop", "parcels", "--db", store))
    store.unlink()


def _row(feature: str, *times: float | None) -> None:
    cells = "".join(f"{'' if spent is None else f'{1000 * spent:,.1f}':>9}" for spent in times)
    print(f"  {feature:34}{cells}", flush=True)
