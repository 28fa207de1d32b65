"""Rebuilds the weights in oqa/similarity/data. Run it as `python -m training.similarity`."""

import json
import random
from pathlib import Path

import click
import numpy as np

from oqa.similarity.encoder import Encoder
from oqa.similarity.scorer import Similarity
from oqa.similarity.vocabulary import Vocabulary
from training import relation_examples as sources
from training.fitting import CachedEncoder, save_arrays
from training.relation_examples import PatternExample, RelationChoice, SimpleQuestion
from training.towers import TrainingTask, train_towers
from training.word_pairs import build_labeled_pairs, fit_network, measure_held_out_metrics
from training.word_table import build_word_table, read_lexicon
from training.wordnet import WordNet

EXISTING_PATH = click.Path(exists=True, path_type=Path)
HELD_OUT_EVERY = 5
held_out_option = click.option("--held-out", is_flag=True, help="Measure on parts left out of training; save nothing.")


@click.group()
@click.option("--cache", type=Path, default="build/encoded.pickle", help="Where encoded texts are kept between runs.")
@click.pass_context
def main(context: click.Context, cache: Path) -> None:
    context.obj = CachedEncoder(cache)


@main.command()
@click.option("--wordnet", type=EXISTING_PATH, default="/usr/share/wordnet", help="WordNet 3.0 (Debian: wordnet-base).")
@held_out_option
@click.pass_obj
def words(encoder: Encoder, wordnet: Path, held_out: bool) -> None:
    """The word table and the network that scores word pairs."""
    lexicon = read_lexicon()
    table = build_word_table(WordNet(wordnet), lexicon, encoder)
    pairs = build_labeled_pairs(lexicon, Vocabulary(table, encoder))
    if held_out:
        _print_metrics(measure_held_out_metrics(pairs))
    else:
        save_arrays("vocabulary", table)
        save_arrays("affinity", fit_network(pairs))


@main.command()
@click.argument("data", type=EXISTING_PATH)
@held_out_option
@click.pass_obj
def towers(encoder: Encoder, data: Path, held_out: bool) -> None:
    """The Siamese scorer. DATA holds questions/simplequestions, paraphrases and formats/freebase."""
    questions = sources.read_simple_questions(data / "questions/simplequestions/train.jsonl.gz")
    reverse = sources.read_reverse_properties(data / "formats/freebase/reverse-properties.tsv.gz")
    paraphrases = sources.build_paraphrase_examples(sorted(data.glob("paraphrases/*.txt.gz")))
    if held_out:
        _print_metrics(measure_held_out_accuracy(encoder, questions, reverse, paraphrases))
    else:
        tasks = build_tasks(questions, reverse, paraphrases, sources.build_column_choices(with_frames=True))
        save_arrays("towers", train_towers(tasks, encoder))


def build_tasks(
    questions: list[SimpleQuestion],
    reverse: dict[str, str],
    paraphrases: list[PatternExample],
    domains: list[RelationChoice],
) -> list[TrainingTask]:
    with_ids, without_ids = sources.build_freebase_choices(questions, reverse)
    return [
        TrainingTask([with_ids], draws=1, batch=512, weight=1.0),
        TrainingTask([without_ids], draws=1, batch=96, weight=0.15),
        TrainingTask([sources.make_choice(paraphrases)], draws=1, batch=128, weight=0.25),
        TrainingTask(domains, draws=4, batch=24, weight=0.35),
        TrainingTask(sources.build_voice_choices(), draws=2, batch=24, weight=0.08),
    ]


def measure_held_out_accuracy(
    encoder: Encoder, questions: list[SimpleQuestion], reverse: dict[str, str], paraphrases: list[PatternExample]
) -> dict[str, float]:
    properties = sorted({question.property for question in questions})
    unseen = set(random.Random(0).sample(properties, len(properties) // HELD_OUT_EVERY))
    unseen |= {reverse[path] for path in unseen if path in reverse}
    seen = [question for question in questions if question.property not in unseen]
    domains = [choice for number, choice in enumerate(sources.build_column_choices(True)) if number % HELD_OUT_EVERY]
    similarity = Similarity(encoder, train_towers(build_tasks(seen, reverse, paraphrases, domains), encoder))

    relations = [sources.make_freebase_relation(path) for path in properties]
    examples = [
        PatternExample(question.masked, [sources.make_freebase_relation(question.property)])
        for question in questions
        if question.masked and question.property in unseen
    ]
    columns = sources.build_column_choices(with_frames=False)[::HELD_OUT_EVERY]
    trials = {
        "unseen properties among themselves": [
            RelationChoice(examples, [one for one in relations if one.id in unseen])
        ],
        "unseen properties among all": [RelationChoice(examples, relations)],
        "unseen domains, direction given": [
            one for choice in columns for one in _split_into_tables(choice, directed=False)
        ],
        "unseen domains, with direction": [
            one for choice in columns for one in _split_into_tables(choice, directed=True)
        ],
    }
    metrics = {}
    for name, choices in trials.items():
        hits = np.concatenate([_compute_hits(similarity, choice) for choice in choices], axis=1)
        metrics |= {f"{name}, learned": hits[0].mean(), f"{name}, plain": hits[1].mean()}
    return metrics


def _split_into_tables(domain: RelationChoice, directed: bool) -> list[RelationChoice]:
    """A real table has one name for each column: its first, its second or its third."""
    tables = []
    for number in range(3):
        examples = [
            PatternExample(pattern, [positives[number % len(positives)]]) for pattern, positives in domain.examples
        ]
        if directed:
            tables.append(sources.make_choice(examples))
            continue
        for inverse in (False, True):
            relations = [one for one in sources.make_choice(examples).relations if one.inverse == inverse]
            tables.append(RelationChoice([one for one in examples if one.positives[0].inverse == inverse], relations))
    return tables


def _compute_hits(similarity: Similarity, choice: RelationChoice) -> np.ndarray:
    """Learned and plain credit for each example. Ties share it, as the plain encoder cannot see direction."""
    patterns = similarity.patterns([example.pattern for example in choice.examples])
    targets = [choice.relations.index(example.positives[0]) for example in choice.examples]
    scores = np.array(
        [
            own @ other_vectors.T
            for own, other_vectors in zip(patterns, similarity.relations(choice.relations), strict=True)
        ]
    )
    best = scores > scores.max(axis=2, keepdims=True) - 1e-6
    return best[:, np.arange(len(targets)), targets] / best.sum(axis=2)


def _print_metrics(metrics: dict[str, float]) -> None:
    click.echo(json.dumps({name: round(float(metric), 3) for name, metric in metrics.items()}, indent=1))


if __name__ == "__main__":
    main()
