"""Keeps offensive web text out of the rules that ship."""

from importlib.resources import files

import polars as pl

from oqa.kbs.text import lemma, plain

# On the list, but ordinary in questions of fact.
_HARMLESS = frozenset({"fat", "god", "kill", "murder", "organ", "slope", "stroke"})
# Not on the list, but what forums ask with them is seldom fit to ship.
_UNFIT = frozenset({"girl", "hack", "hacker", "hate", "jew", "suicide"})


def is_decent(*columns: str) -> pl.Expr:
    """For columns of lemmas. Needs the `dev` extra, for better-profanity's word list."""
    listed = files("better_profanity").joinpath("profanity_wordlist.txt").read_text(encoding="utf-8").splitlines()
    # Masked spellings such as `sh!t` fall apart into innocent fragments.
    phrases = {plain(entry) for entry in listed if entry.replace(" ", "").isalnum()}
    phrases |= {lemma(phrase) for phrase in phrases if len(lemma(phrase)) > 3} | _UNFIT
    padded = pl.concat_str(pl.lit(""), *columns, pl.lit(""), separator=" ")
    return ~padded.str.contains_any([f" {phrase} " for phrase in phrases if lemma(phrase) not in _HARMLESS])
