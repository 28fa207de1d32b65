import asyncio
import sys
from pathlib import Path

import pytest
from mcp import Client, StdioServerParameters

from oqa import mcp_server
from oqa.store_selection import StoreSelector


def call_tool(kb, name, /, **arguments):
    async def call():
        async with Client(mcp_server.create_server(StoreSelector(kb.path))) as client:
            return await client.call_tool(name, arguments)

    return asyncio.run(call())


def test_session_over_stdio(oqa, kb):
    async def run_session():
        command = str(Path(sys.executable).with_name("oqa"))
        async with Client(StdioServerParameters(command=command, args=["mcp"], env=oqa.env, cwd=oqa.folder)) as client:
            tools = (await client.list_tools()).tools
            description = await client.call_tool("describe", {})
            answer = await client.call_tool("ask", {"question": "What is the salary of Grace Kim?"})
            repeated = await client.call_tool("query", {"query": answer.structured_content["query"]})
            return tools, description.structured_content, answer.structured_content, repeated.structured_content

    content = kb.path.read_bytes()
    tools, description, answer, repeated = asyncio.run(run_session())
    assert {tool.name for tool in tools} == {"describe", "ask", "query", "sql"}
    assert all(tool.annotations.read_only_hint and tool.output_schema for tool in tools)
    assert {table["name"] for table in description["tables"]} == {"staff", "customers", "orders"}
    assert answer["rows"] == repeated["rows"] == [[97000]]
    assert 0.6 <= answer["confidence"] <= 1
    assert "Grace Kim" in answer["interpretation"]
    [fact] = answer["answers"][0]["evidence"]
    assert (Path(fact["file"]).name, fact["line"]) == ("staff.csv", 4)
    assert kb.path.read_bytes() == content


@pytest.mark.parametrize(
    ("name", "arguments"),
    [("query", {"query": "?o.price: ?o in orders"}), ("sql", {"statement": "SELECT price FROM orders ORDER BY 1"})],
)
def test_rows_are_capped_with_total(shared_kb, name, arguments):
    first, last = (call_tool(shared_kb, name, **arguments, offset=offset).structured_content for offset in (0, 50))
    assert (len(first["rows"]), first["total_row_count"], first["next_offset"]) == (20, 60, 20)
    assert (last["rows"], last["next_offset"]) == ([[price] for price in range(60, 70)], None)


def test_large_and_exact_values(shared_kb):
    statement = "SELECT repeat('x', 5000), 1234567890.1234567890123::DECIMAL(30, 13), DATE '2024-03-05' FROM range(200)"
    page = call_tool(shared_kb, "sql", statement=statement, limit=200).structured_content
    assert page["rows"][0] == ["x" * 999 + "…", "1234567890.1234567890123", "2024-03-05"]
    assert page["next_offset"] == len(page["rows"]) < 50


def test_schema_statement_and_unknown_answer_are_results(shared_kb):
    assert call_tool(shared_kb, "sql", statement="DESCRIBE customers").structured_content["total_row_count"] == 4
    page = call_tool(shared_kb, "ask", question="What is the salary of Zed Quill?").structured_content
    assert (page["status"], page["unmatched_words"]) == ("unknown", ["Zed Quill"])


@pytest.mark.parametrize(
    ("name", "arguments", "remedy"),
    [
        ("sql", {"statement": "DROP TABLE orders"}, "use SELECT"),
        ("sql", {"statement": "SELECT prize FROM orders"}, "price"),
        ("query", {"query": "?o.prize: ?o in orders"}, "choose from price"),
        ("ask", {"question": "Who?", "sources": ["staf"]}, "'staff'"),
        ("ask", {"question": "Who?", "limit": 1000}, "200"),
        ("describe", {"name": "salery"}, "'salary'"),
    ],
)
def test_error_names_remedy(shared_kb, name, arguments, remedy):
    result = call_tool(shared_kb, name, **arguments)
    assert result.is_error
    assert remedy in result.content[0].text


def test_sql_reads_no_other_file(shared_kb, input_directory):
    result = call_tool(shared_kb, "sql", statement=f"FROM read_csv('{input_directory / 'staff.csv'}')")
    assert "reads only the store" in result.content[0].text


def test_slow_statement_times_out(shared_kb, monkeypatch):
    monkeypatch.setattr(mcp_server, "TIMEOUT_SECONDS", 0.2)
    result = call_tool(shared_kb, "sql", statement="SELECT sum(hash(range)) FROM range(100000000000)")
    assert "add a filter" in result.content[0].text
