"""`oqa sql`."""

import click

from oqa.cli import interrupts, options
from oqa.cli.output import DONE

GREETING = "Read-only SQL. End a statement with ; and try SHOW TABLES; or FROM triples LIMIT 5;"


@click.command()
@click.argument("statement", required=False)
@options.db
@options.as_json
@options.as_csv
@options.show_all
def sql(statement: str | None, db: str | None, as_json: bool, as_csv: bool, show_all: bool) -> int:
    """Read the store with SQL.

    With no statement, this is a shell with history. It cannot change the store or touch other files.

    \b
    Example:
      oqa sql "SELECT rel, count(*) FROM triples GROUP BY rel" --csv
    """
    options.check_output_format(as_json, as_csv)
    from oqa.cli import prompt, rows
    from oqa.user_sql import ends_statement, select, statements, user_cursor

    kb = options.open_or_starter(db)

    def run(text: str) -> None:
        with user_cursor(kb.store) as cursor, interrupts.instead_of_exiting(cursor.interrupt):
            relation = select(cursor, text)
            if as_json:
                rows.print_json(relation)
            elif as_csv:
                rows.print_csv(relation)
            else:
                rows.print_table(relation, show_all)

    def run_each(script: str) -> None:
        for text in statements(script):
            run(text)

    if statement is not None:
        run(statement)
        return DONE
    kb.sources()
    return prompt.converse("sql", run_each, GREETING, ends_statement)


COMMANDS = (sql,)
