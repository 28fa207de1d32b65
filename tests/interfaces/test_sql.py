import csv
import io
import signal
import subprocess

import pytest

from oqa import OqaError

pytestmark = pytest.mark.usefixtures("pantry")
LABELS = "SELECT arg1, arg2 FROM triples WHERE rel = 'label' ORDER BY arg1"


def test_csv_and_json_are_exact_and_the_table_is_inert(oqa, pantry):
    rows = pantry.sql(LABELS).to_dicts()
    assert len(rows) == 3
    assert oqa.json("sql", LABELS) == rows
    assert list(csv.DictReader(io.StringIO(oqa("sql", LABELS, "--csv").stdout))) == rows
    table = oqa("sql", LABELS).stdout
    assert "Beacon" in table
    assert not set(table) & set("\x1b\x07\x9b\u202e")


def test_json_keeps_every_column_and_type(oqa):
    statement = "SELECT 1 AS a, 2 AS a, 0.93::FLOAT AS f, DATE '2024-03-01' AS d, [1.5] AS l, 'nan'::DOUBLE AS n"
    assert oqa.json("sql", statement) == [{"a": 1, "a_": 2, "f": 0.93, "d": "2024-03-01", "l": [1.5], "n": "nan"}]
    assert oqa.json("sql", "FROM triples WHERE false") == []


@pytest.mark.parametrize(
    "statement",
    [
        "DELETE FROM oqa.edges",
        "CREATE TABLE t AS SELECT 1",
        "COPY triples TO '{}/out.csv'",
        "EXPLAIN ANALYZE COPY triples TO '{}/out.csv'",
        "SELECT 1; COPY triples TO '{}/out.csv'",
        "EXPORT DATABASE '{}/out'",
        "ATTACH '{}/out.duckdb'",
        "SET enable_external_access = true",
        "FROM enable_logging(storage = 'file', storage_path = '{}/out.csv')",
        "FROM read_text('{}/private.txt')",
    ],
)
def test_sql_only_reads_the_store(pantry, tmp_path, statement):
    (tmp_path / "private.txt").write_text("private")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    with pytest.raises(OqaError):
        pantry.sql(statement.format(tmp_path))
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_shell_reads_a_script_and_goes_on_after_an_error(oqa):
    script = "SELECT 'é;\n' ||\n'b' AS x; -- a comment\nSELEC 2;\nSELECT 3 AS y; SELECT 4 AS z"
    done = oqa("sql", "--json", input=script, status=2)
    assert done.stdout.splitlines() == ['[{"x": "\\u00e9;\\nb"}]', '[{"y": 3}]', '[{"z": 4}]']
    assert "SELEC" in done.stderr


def test_idle_shell_lets_a_load_through_and_sees_it(oqa):
    def count(shell):
        shell.stdin.write("SELECT count(*) AS n FROM triples WHERE arg1 = 'Quince';\n")
        shell.stdin.flush()
        return shell.stdout.readline().strip()

    (oqa.folder / "more.tsv").write_text("arg1\trel\targ2\nQuince\tis a\tfruit\n")
    with oqa.start("sql", "--json") as shell:
        assert count(shell) == '[{"n": 0}]'
        oqa("load", "more.tsv")
        assert count(shell) == '[{"n": 1}]'


def test_closed_pipe_is_silent(oqa):
    with oqa.start("sql", "FROM range(200000)", "--csv") as process:
        assert process.stdout.readline().strip() == "range"
        process.stdout.close()
        assert (process.wait(), process.stderr.read()) == (141, "")


def test_ctrl_c_stops_a_running_statement_silently(oqa):
    with oqa.start("sql", "--csv") as process:
        process.stdin.write("SELECT 1 AS ready;\nSELECT sum(hash(range)) FROM range(1000000000000);\n")
        process.stdin.flush()
        assert process.stdout.readline().strip() == "ready"
        with pytest.raises(subprocess.TimeoutExpired):
            process.wait(0.3)
        process.send_signal(signal.SIGINT)
        try:
            assert (process.wait(30), process.stderr.read()) == (130, "")
        finally:
            process.kill()
