"""Builds the templates and substitutes that ship with the package."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path

import polars as pl

from oqa.kbs.decency import is_decent
from oqa.kbs.rule_files import text_file
from oqa.kbs.rules import write_index
from oqa.kbs.shuffle import Workspace, workspace
from oqa.kbs.text import lemma_table, plain
from oqa.paraphrase.clusters import read_clusters
from oqa.paraphrase.groups import GroupedQuestion, group_templates, templates_from_groups
from oqa.paraphrase.merging import QUESTIONS, MergedClusters, merge_clusters
from oqa.paraphrase.mining import SIMILARITY, default_min_count, find_templates
from oqa.paraphrase.substitutes import derive_substitutes
from oqa.paraphrase.templates import SUBSTITUTES_FILE, TEMPLATES_FILE

MIN_SUPPORT = 2
MIN_SUBSTITUTE_SUPPORT = 3
MIN_SCORE = 0.02
MOST_A_KEY = 12
TOGETHER_SHARE = 0.2


def write_default_templates(
    folder: Path, cluster_paths: Iterable[str | Path], grouped: Iterable[GroupedQuestion] = ()
) -> tuple[int, int]:
    """Returns how many lines of templates and of substitutes it wrote."""
    grouped = list(grouped)
    with workspace(None, None, None, progress=False) as space:
        clusters = merge_clusters(read_clusters(cluster_paths), space, SIMILARITY)
        mined = find_templates(space, clusters, max(MIN_SUPPORT, default_min_count(clusters.left)))
        question_pairs = _question_pairs(space, clusters)

    templates = pl.concat([mined, templates_from_groups(grouped, MIN_SUPPORT)]).filter(pl.col("score") >= MIN_SCORE)
    templates = (
        pl.concat([templates, templates.with_columns(template1="template2", template2="template1")])
        .filter(is_decent("template1", "template2"))
        .group_by("template1", "template2")
        .agg(pl.col("score").max(), pl.col("count").sum())
    )
    substitutes = _substitutes(question_pairs, grouped)
    return _write_best(folder / TEMPLATES_FILE, templates), _write_best(folder / SUBSTITUTES_FILE, substitutes)


def questions_by_relation(path: str | Path) -> Iterator[GroupedQuestion]:
    """From JSON Lines with `question`, `subject` and `relation`, the questions that spell out their subject."""
    with text_file(Path(path)) as file:
        for record in map(json.loads, file):
            words, subject = plain(record["question"]).split(), plain(record["subject"] or "").split()
            if not subject:
                continue
            possessive = [*subject[:-1], subject[-1] + "s"]
            for start in range(len(words)):
                if words[start : start + len(subject)] in (subject, possessive):
                    yield record["relation"], words, start, start + len(subject)
                    break


def _substitutes(question_pairs: pl.DataFrame, grouped: list[GroupedQuestion]) -> pl.DataFrame:
    # A word swap recurs in questions whose templates never do, so all pairs are evidence for it.
    group_pairs = templates_from_groups(grouped, 1).select(question_pairs.columns)
    # Words that often share a template, such as `language` and `speak`, complete rather than replace each other.
    words = group_templates(grouped).select("template", word1=pl.col("template").str.split(" ")).explode("word1")
    together = words.join(words.rename({"word1": "word2"}), on="template").group_by("word1", "word2").len()
    uses = pl.col("len").max()
    together = together.filter(
        pl.col("len") > TOGETHER_SHARE * pl.min_horizontal(uses.over("word1"), uses.over("word2"))
    )
    dictionary = {word for words in lemma_table("index").values() for word in words} | {"when", "where"}
    known = [word for word in dictionary if word.isalpha() and len(word) > 2]
    alone = derive_substitutes(question_pairs, MIN_SUBSTITUTE_SUPPORT)
    with_groups = derive_substitutes(pl.concat([question_pairs, group_pairs]), 2 * MIN_SUBSTITUTE_SUPPORT).join(
        together, on=["word1", "word2"], how="anti"
    )
    return (
        pl.concat([alone, with_groups])
        .filter(pl.col("word1").is_in(known), pl.col("word2").is_in(known), is_decent("word1", "word2"))
        .group_by("word1", "word2")
        .agg(pl.col("score").max())
    )


def _question_pairs(space: Workspace, clusters: MergedClusters) -> pl.DataFrame:
    """Each question with the next in its cluster, so that a large cluster does not outvote many small ones."""
    parts = (space.read(QUESTIONS, partition) for partition in range(clusters.partitions))
    questions = pl.concat(part for part in parts if part is not None).unique().sort("cluster", "question")
    return (
        questions.select(
            template1="question",
            template2=pl.when(pl.col("cluster") == pl.col("cluster").shift(-1)).then(pl.col("question").shift(-1)),
            count=pl.lit(1, pl.Int64),
        )
        .drop_nulls()
        .unique()
        .collect()
    )


def _write_best(path: Path, rules: pl.DataFrame) -> int:
    key, other = rules.columns[:2]
    best = rules.sort("score", other, descending=[True, False]).group_by(key).head(MOST_A_KEY)
    write_index(path, best.iter_rows())
    return best.height
