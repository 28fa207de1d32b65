"""The programs that the training search finds for a question and its answer."""

from datetime import date
from pathlib import Path

import pytest

from training.parser.corpus import prepare_store
from training.parser.notation import format_program
from training.parser.search.ranking import search_programs
from training.parser.search.tables import Snapshot, build_views, read_snapshot

RACES_CSV = """Runner,Club,Points,Joined
Ada Brook,Harriers,31,2019-03-04
Ben Cole,Striders,45,2020-06-15
Cy Dunn,Harriers,12,2020-11-02
Di Eads,Rovers,27,2021-01-20
Ed Finn,Harriers,38,2022-08-09
"""


@pytest.fixture(scope="module")
def snapshot(tmp_path_factory: pytest.TempPathFactory) -> Snapshot:
    directory: Path = tmp_path_factory.mktemp("search")
    (directory / "races.csv").write_text(RACES_CSV, encoding="utf-8")
    store_path = prepare_store(directory / "races.csv", directory / "races.duckdb")
    assert store_path
    return read_snapshot(store_path)


def search_formatted(snapshot: Snapshot, question: str, answers: list[str]) -> list[str]:
    headers = {
        table_id: (table.stored.name, [column.stored.header for column in table.columns])
        for table_id, table in snapshot.schema.tables.items()
    }
    programs = search_programs(question, answers, snapshot.schema, build_views(snapshot), date(2025, 1, 1))
    return [format_program(program[1:-1], headers) for program in programs]


@pytest.mark.parametrize(
    ("question", "answers", "expected"),
    [
        ("which club is ben cole in?", ["Striders"], "show [Club] where = [Runner] `Ben Cole`"),
        ("who has the fewest points?", ["Cy Dunn"], "show [Runner] asc [Points] top 1"),
        ("who has the second most points?", ["Ed Finn"], 'show [Runner] desc [Points] nth "second"'),
        ("how many have at least 31 points?", ["3"], 'show count where >= [Points] "31"'),
        ("who joined in 2020?", ["Ben Cole", "Cy Dunn"], 'show [Runner] where = [Joined] "2020"'),
        ("who is listed after cy dunn?", ["Di Eads"], "show [Runner] where next = [Runner] `Cy Dunn`"),
        ("which club appears most?", ["Harriers"], "show [Club] desc count top 1"),
        ("total points of the harriers", ["81"], "show sum [Points] where = [Club] `Harriers`"),
        (
            "how many more points has ben cole than cy dunn?",
            ["33"],
            "show abs - value_of [Points] = [Runner] `Ben Cole` value_of [Points] = [Runner] `Cy Dunn`",
        ),
    ],
)
def test_ranks_the_intended_program_first(snapshot: Snapshot, question: str, answers: list[str], expected: str) -> None:
    assert search_formatted(snapshot, question, answers)[0] == expected


@pytest.mark.parametrize(
    ("question", "answers"),
    [
        ("which club is ben cole in?", ["Rovers"]),
        # Only a superlative reaches the answer, and the question has no cue for one.
        ("who wears red?", ["Ben Cole"]),
        # The count of all rows reaches the answer, but ignores the named club.
        ("how many runners are in the rovers?", ["5"]),
    ],
)
def test_finds_no_spurious_program(snapshot: Snapshot, question: str, answers: list[str]) -> None:
    assert search_formatted(snapshot, question, answers) == []
