"""Builds the shipped table of frequent words from WordNet, the lexicon and the encoder."""

import gzip
import json
from collections import defaultdict
from importlib.resources import files
from itertools import combinations, product
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from oqa.similarity.encoder import Encoder, Floats, unit
from oqa.similarity.vocabulary import NOUN_CLASSES, STRENGTHS, Link
from oqa.similarity.weights import Arrays, key_of
from training.fitting import quantize_int8, read_data_lines
from training.wordnet import WordNet

BASE_FORM_COUNT = 12_000
FUNCTION_WORDS = 300
WIDTH = 128
MAX_LINKS_PER_KIND = 8


class LexiconEntry(NamedTuple):
    family: int
    names: list[str]
    cues: list[str]


def read_lexicon() -> list[LexiconEntry]:
    entries, family = [], -1
    for line in read_data_lines("lexicon.txt"):
        if line.startswith("#"):
            family += 1
        else:
            names, _, cues = line.partition("<")
            entries.append(LexiconEntry(family, names.split(), cues.split()))
    return entries


def collect_lexicon_links(lexicon: list[LexiconEntry]) -> dict[tuple[str, str], set[Link]]:
    links = defaultdict(set)
    for _, names, cues in lexicon:
        sides = {Link.SAME: (names, names), Link.ASKS_FOR: (cues, names), Link.ASKS_ALIKE: (cues, cues)}
        for kind, (sources, targets) in sides.items():
            for source, target in product(sources, targets):
                if source != target:
                    links[source, target].add(kind)
    for one, other in combinations(lexicon, 2):
        if (
            one.family == other.family
        ):  # `father` and `mother` both ask for a parent, and are still negatives of each other.
            for pair in (*product(one.names, other.names), *product(other.names, one.names)):
                links.get(pair, set()).discard(Link.ASKS_ALIKE)
    return links


def build_word_table(wordnet: WordNet, lexicon: list[LexiconEntry], encoder: Encoder) -> Arrays:
    written_classes: dict[str, list[str]] = {}
    for line in read_data_lines("noun_classes.txt"):
        classes, _, words = line.partition(":")
        written_classes.update(dict.fromkeys(words.split(), classes.split()))
    listed = {word for entry in lexicon for word in entry.names + entry.cues}
    texts, forms = _choose_words(wordnet, listed, set(written_classes))
    rows = {text: row for row, text in enumerate(texts)}
    keyed = [(key_of(form), rows[base]) for form, bases in forms.items() for base in bases]
    keyed.sort(key=lambda pair: pair[0])
    if len({key for key, _ in keyed}) < len(forms):
        raise ValueError("Two word forms share a key.")

    encoded = encoder.encode(texts)
    center = encoded.mean(axis=0)
    projection = np.linalg.eigh(np.cov(encoded.T))[1][:, -WIDTH:].astype(np.float16)
    vectors = unit((encoded - center) @ projection.astype(np.float32))

    families = np.zeros(len(texts), np.int64)
    for entry in lexicon:
        families[[rows[word] for word in entry.names + entry.cues]] |= 1 << entry.family

    shares = np.array([[by[name] for name in NOUN_CLASSES] for by in map(wordnet.compute_class_fractions, texts)])
    for word, names in written_classes.items():
        shares[rows[word]] = [0.95 - 0.2 * (len(names) - 1) if name in names else 0 for name in NOUN_CLASSES]
    return {
        "texts": np.frombuffer("\n".join(texts).encode(), np.uint8),
        "form_keys": np.array([key for key, _ in keyed], np.uint32),
        "form_rows": np.array([row for _, row in keyed], np.uint16),
        "centre": center,
        "projection": projection,
        "vectors": quantize_int8(vectors)[0],
        "families": families,
        "agents": np.array([wordnet.is_agent(text) for text in texts]),
        "verb_shares": np.array([round(255 * wordnet.compute_verb_fraction(text)) for text in texts], np.uint8),
        "classes": np.rint(shares * 255).astype(np.uint8),
        "class_weights": _fit_classes(vectors, shares),
        **_build_link_arrays(wordnet, lexicon, rows),
    }


def _choose_words(wordnet: WordNet, listed: set[str], classed: set[str]) -> tuple[list[str], dict[str, list[str]]]:
    """The base forms, and the one or two of them that each written form stands for."""
    table = files("spacy_lookups_data") / "data" / "en_lexeme_prob.json.gz"
    frequency = json.loads(gzip.decompress(table.read_bytes()))
    by_frequency = sorted(
        (w for w in frequency if w.isascii() and w.isalpha() and w.islower()), key=lambda w: -frequency[w]
    )
    bases = dict.fromkeys(sorted(listed | classed))
    forms = {}
    for rank, word in enumerate(dict.fromkeys([*by_frequency[:150_000], *bases])):
        root, parts = wordnet.find_base_form(word), wordnet.parts.get(word, set())
        # `hired` and `older` add nothing to `hire` and `old`, and `years` nothing to `year`.
        stands_alone = bool(parts) and (root is None or (parts != {"a"} and word.endswith(("ing", "er"))))
        own = [word] if word in bases or stands_alone or (rank < FUNCTION_WORDS and root is None) else []
        form_bases = own + ([root] if root and (parts or word not in listed or word.endswith("ed")) else [])
        if len(bases) < BASE_FORM_COUNT:
            bases.update(dict.fromkeys(form_bases))
        forms[word] = form_bases
    return list(bases), {
        form: [base for base in form_bases if base in bases]
        for form, form_bases in forms.items()
        if set(form_bases) & bases.keys()
    }


def _build_link_arrays(wordnet: WordNet, lexicon: list[LexiconEntry], rows: dict[str, int]) -> Arrays:
    links: list[list[tuple[int, int]]] = [[] for _ in rows]
    for word, row in rows.items():
        best: dict[Link, dict[str, float]] = defaultdict(lambda: defaultdict(float))
        for kind, other, strength in wordnet.links(word):
            if other != word and other in rows and strength > 0.08:
                best[kind][other] = max(best[kind][other], strength)
        for kind, strengths in best.items():
            for other in sorted(strengths, key=strengths.__getitem__, reverse=True)[:MAX_LINKS_PER_KIND]:
                links[row].append((rows[other], kind * (STRENGTHS + 1) + round(strengths[other] * STRENGTHS)))
    for (word, other), kinds in collect_lexicon_links(lexicon).items():
        links[rows[word]] += [(rows[other], kind * (STRENGTHS + 1) + STRENGTHS) for kind in sorted(kinds)]
    flat = np.array([link for row in links for link in row])
    return {
        "link_starts": np.cumsum([0, *map(len, links)]).astype(np.int32),
        "link_targets": flat[:, 0].astype(np.uint16),
        "link_codes": flat[:, 1].astype(np.uint8),
    }


def _fit_classes(vectors: Floats, shares: np.ndarray) -> Floats:
    """Logistic regression, for words that the table lacks."""
    inputs = np.column_stack([vectors, np.ones(len(vectors))])
    weights = np.zeros((inputs.shape[1], shares.shape[1]))
    step = np.linalg.inv(inputs.T @ inputs / 4 + np.eye(len(weights)))
    for _ in range(100):
        weights -= step @ (inputs.T @ (expit(inputs @ weights) - shares) + 0.1 * weights)
    return weights.astype(np.float32)
