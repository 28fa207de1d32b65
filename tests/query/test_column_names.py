"""A user's column names do not collide with the names in generated SQL."""

import oqa


def test_mode_of_a_table_with_columns_named_like_lambda_parameters(tmp_path):
    (tmp_path / "shops.csv").write_text("name,state,item,entry\nAlder,Ohio,pen,1\nBirch,Ohio,ink,2\nCedar,Utah,ink,3\n")
    kb = oqa.open(tmp_path / "oqa.duckdb")
    kb.load(tmp_path / "shops.csv")
    assert kb.query("mode(?s.state), mode(?s.item), median(?s.entry): ?s in shops").rows == (("Ohio", "ink", 2),)
