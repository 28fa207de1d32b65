"""Question patterns with the relations that they ask for, from each source of training data."""

import gzip
import json
import random
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from oqa.etl.readers.freebase import property_words
from oqa.kbs.text import AUXILIARIES, PREPOSITIONS, lemma, lemma_table, plain, plain_texts, relation_words, stem
from oqa.similarity.siamese import RelationText
from oqa.similarity.weights import key_of
from training.fitting import read_data_lines

MAX_PARAPHRASES_PER_RELATION = 40


class PatternExample(NamedTuple):
    pattern: str
    positives: list[RelationText]


class RelationChoice(NamedTuple):
    """Examples that choose among the same relations."""

    examples: list[PatternExample]
    relations: list[RelationText]


class SimpleQuestion(NamedTuple):
    text: str
    masked: str | None
    property: str


def invert_relation(relation: RelationText) -> RelationText:
    return relation._replace(inverse=not relation.inverse)


def make_choice(examples: list[PatternExample]) -> RelationChoice:
    positives = dict.fromkeys(relation for example in examples for relation in example.positives)
    return RelationChoice(examples, list(dict.fromkeys([*positives, *map(invert_relation, positives)])))


def make_freebase_relation(path: str) -> RelationText:
    return RelationText(property_words(path) or relation_words(path.rpartition("/")[2]), path)


def read_simple_questions(path: Path) -> list[SimpleQuestion]:
    questions = []
    for record in map(json.loads, _read_lines(path)):
        text = plain(record["question"])
        questions.append(
            SimpleQuestion(text, _mask_mention(text, plain(record.get("subject") or "")), record["relation"])
        )
    return questions


def read_reverse_properties(path: Path) -> dict[str, str]:
    pairs = [["/" + name.replace(".", "/") for name in line.split()] for line in _read_lines(path)]
    return {one: other for pair in pairs for one, other in (pair, pair[::-1])}


def build_freebase_choices(
    questions: list[SimpleQuestion], reverse: dict[str, str]
) -> tuple[RelationChoice, RelationChoice]:
    """The same questions against whole properties, and against their last words alone."""
    with_ids, without_ids = [], []
    for question in questions:
        positives = [make_freebase_relation(question.property)]
        if question.property in reverse:
            positives.append(invert_relation(make_freebase_relation(reverse[question.property])))
        with_ids += [PatternExample(text, positives) for text in (question.text, question.masked) if text]
        if question.masked:
            without_ids.append(PatternExample(question.masked, [relation._replace(id=None) for relation in positives]))
    return make_choice(with_ids), make_choice(without_ids)


def build_column_choices(with_frames: bool) -> list[RelationChoice]:
    """One choice a domain. Frames are questions that use the column's own name."""
    domains: list[list[PatternExample]] = []
    for line in read_data_lines("columns.txt"):
        if line.startswith("#"):
            domains.append([])
            continue
        names, forward, backward = (part.strip().split(", ") for part in line.split("|"))
        positives = [RelationText(name.lstrip("~"), None, name.startswith("~")) for name in names]
        if with_frames and not _is_verbal(names[0]):
            forward += [frame.format(names[0]) for frame in ("what is the {} of _", "what is _ s {}", "_ {}")]
            backward += [frame.format(names[0]) for frame in ("whose {} is _", "which have {} _")]
        for patterns, relations in (
            (forward, positives),
            (backward, [invert_relation(relation) for relation in positives]),
        ):
            domains[-1] += [PatternExample(pattern, relations) for pattern in patterns]
    return [make_choice(examples) for examples in domains]


def _is_verbal(name: str) -> bool:
    return name.split()[0].endswith("ed") or name.split()[-1] in PREPOSITIONS


def build_voice_choices() -> list[RelationChoice]:
    """Direction by grammar alone, over many verbs: `who baked _` is `baker`, `baked by`, and `baked` inverted."""
    verbs, nouns = (set(lemma_table("index")[part]) for part in ("verb", "noun"))
    examples = []
    for past, verb in sorted(lemma_table("lookup").items()):
        agents = [agent for ending in ("er", "or") if (agent := past.removesuffix("ed") + ending) in nouns]
        if past.endswith("ed") and verb in verbs and agents and key_of(verb) % 3 == 0:
            to_agent = [RelationText(agents[0]), RelationText(f"{past} by"), RelationText(f"was {past} by")]
            to_agent += [RelationText(form, None, True) for form in (past, verb)]
            to_object = [invert_relation(relation) for relation in to_agent]
            examples += [PatternExample(pattern, to_agent) for pattern in (f"who {past} _", f"who was _ {past} by")]
            examples += [
                PatternExample(pattern, to_object) for pattern in (f"what did _ {verb}", f"what was {past} by _")
            ]
    return [make_choice(examples[start : start + 16]) for start in range(0, len(examples), 16)]


def build_paraphrase_examples(paths: list[Path]) -> list[PatternExample]:
    """A question of plain shape gives the relation phrase and its direction; its cluster gives other wordings."""
    verbs = set(lemma_table("index")["verb"]) - AUXILIARIES
    patterns_by_relation: dict[RelationText, dict[str, None]] = defaultdict(dict)
    for line in (line for path in paths for line in _read_lines(path)):
        fields = [field[2:] for field in line.split("\t") if field.startswith("q:")]
        cluster = [text for text in plain_texts(fields[:20]) if text.count(" ") < 10]
        for question in cluster:
            for relation, mention in _parse_simple_question(question, verbs):
                patterns_by_relation[relation].update(
                    dict.fromkeys(filter(None, (_mask_mention(text, mention) for text in cluster)))
                )
    relations_by_key = defaultdict(list)
    for relation in patterns_by_relation:
        relations_by_key[_get_stem_key(relation)].append(relation)
    rng = random.Random(0)
    return [
        PatternExample(pattern, relations_by_key[_get_stem_key(relation)])
        for relation, patterns in patterns_by_relation.items()
        if len(patterns) > 1
        for pattern in rng.sample(list(patterns), min(len(patterns), MAX_PARAPHRASES_PER_RELATION))
    ]


def _get_stem_key(relation: RelationText) -> tuple[str, bool]:
    return " ".join(map(stem, relation.words.split())), relation.inverse


_BE = "(?:be|is|are|was|were)"
_MENTION = r"(?:the |an? )?(?P<mention>\w+(?: \w+){0,2}?)"
_PREPOSITION = "(?: (?P<preposition>in|on|at|by|for|from|to|of|with))?"
_NOUN_OF = re.compile(rf"(?:what|who) {_BE} the (?P<noun>\w+(?: \w+)?) of {_MENTION}")
_WHO_VERB = re.compile(rf"who (?P<verb>\w+){_PREPOSITION} {_MENTION}")
_FINAL_VERB = re.compile(
    rf"(?P<wh>what|who|where|when) (?:do|does|did|(?P<be>{_BE})) {_MENTION} (?P<verb>\w+){_PREPOSITION}"
)


def _parse_simple_question(question: str, verbs: set[str]) -> Iterator[tuple[RelationText, str]]:
    if match := _NOUN_OF.fullmatch(question):
        yield RelationText(match["noun"]), match["mention"]
    elif (match := _WHO_VERB.fullmatch(question)) and lemma(match["verb"]) in verbs:
        yield RelationText(_join_words(match["verb"], match["preposition"]), None, True), match["mention"]
    elif (match := _FINAL_VERB.fullmatch(question)) and lemma(match["verb"]) in verbs:
        preposition = match["preposition"] or ("in" if match["wh"] in ("where", "when") else None)
        if preposition or not match["be"]:
            yield RelationText(_join_words(match["be"], match["verb"], preposition)), match["mention"]


def _join_words(*words: str | None) -> str:
    return " ".join(filter(None, words))


def _mask_mention(text: str, mention: str) -> str | None:
    masked, found = re.subn(rf"\b{re.escape(mention)}s?\b", "_", text, count=1) if mention in text else (text, 0)
    return masked if found and mention else None


def _read_lines(path: Path) -> list[str]:
    return gzip.decompress(path.read_bytes()).decode().rstrip("\n").split("\n")
