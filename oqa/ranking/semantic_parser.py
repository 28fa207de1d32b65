"""Runs the grounded search against one revision of a store."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import lru_cache

from oqa.index.catalog import SourceCatalog
from oqa.index.graph import StoreIndex
from oqa.kbs.store import Store
from oqa.language.question import Question
from oqa.linking.relation_matcher import LexicalResources
from oqa.paraphrase.templates import Templates
from oqa.parser.beam import search_derivations
from oqa.parser.context import SearchContext
from oqa.parser.derivation import RootDerivation
from oqa.ranking.model import Model, load_default_model, read_stored_model
from oqa.ranking.profiles import PROFILES
from oqa.rewrite.rules import Rewrites
from oqa.similarity.scorer import Similarity

ABLATIONS = ("paraphrases", "rewrites", "similarity", "learning", "parser", "passages")


@dataclass(frozen=True)
class SearchResult:
    """The derivations of one profile, best first."""

    context: SearchContext
    derivations: list[RootDerivation]


class SemanticParser:
    """`without` names the members of `ABLATIONS` to disable."""

    def __init__(
        self, store: Store, similarity: Similarity, model: Model | None = None, without: Collection[str] = ()
    ) -> None:
        with store.read() as cursor:
            self.revision = store.revision
            self.index = StoreIndex(store)
            self.resources = LexicalResources(
                None if "similarity" in without else similarity,
                None if "paraphrases" in without else Templates.load(cursor),
                None if "rewrites" in without else Rewrites.load(cursor),
            )
            stored_model = read_stored_model(cursor)
        model = Model() if "learning" in without else model
        self.model = model or stored_model or load_default_model()
        self.get_catalog = lru_cache(maxsize=16)(self._create_catalog)

    def _create_catalog(self, sources: tuple[str, ...]) -> SourceCatalog:
        return SourceCatalog(self.index, sources)

    def parse_question(self, question: Question, sources: Sequence[str] = (), breadth: int = 1) -> list[SearchResult]:
        """Search once for each kind of source among `sources`."""
        catalog, model = self.get_catalog(tuple(sorted(sources))), self.model
        contexts = [
            SearchContext(
                question, self.resources, catalog, PROFILES[world], model.weights[world], model.lexicon, breadth
            )
            for world in catalog.scopes
        ]
        return [SearchResult(context, search_derivations(context)) for context in contexts]
