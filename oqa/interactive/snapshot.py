"""What is cached for one revision of a store."""

from collections.abc import Collection
from functools import cached_property
from typing import TYPE_CHECKING

from oqa.customization.corrections import read_corrections
from oqa.customization.terms import read_terms
from oqa.kbs.errors import OqaError
from oqa.kbs.store import Store
from oqa.results import Description

if TYPE_CHECKING:
    from oqa.discovery.summaries import StoreSummarizer
    from oqa.discovery.vocabulary import StoreVocabulary


class StoreSnapshot:
    """Use it inside `store.read()`. The imports are deferred, since an answered question needs neither part."""

    def __init__(self, store: Store) -> None:
        self._store = store
        with store.read() as cursor:
            self.revision, self.terms, self.corrections = store.revision, read_terms(cursor), read_corrections(cursor)
        self._overviews: dict[frozenset[str], Description] = {}
        # By the description's name and sources.
        self.examples: dict[tuple[str | None, frozenset[str]], tuple[str, ...]] = {}

    def describe_store(self, sources: Collection[str] = ()) -> Description:
        if (key := frozenset(sources)) not in self._overviews:
            self._overviews[key] = self.summarizer.describe_store(sources)
        return self._overviews[key]

    def describe_name(self, name: str, entity: int | None, fact_limit: int) -> Description:
        if entity is not None and (description := self.summarizer.describe_entity(name, entity, fact_limit)):
            return description
        if description := self.summarizer.describe_name(name, fact_limit):
            return description
        nearest = ", ".join(repr(each.name) for each in self.vocabulary.find_nearest_names(name, 3))
        remedy = f"did you mean {nearest}?" if nearest else "`oqa describe` shows what it holds"
        raise OqaError(f"nothing in the store is named {name!r}: {remedy}")

    @cached_property
    def summarizer(self) -> StoreSummarizer:
        from oqa.discovery.summaries import StoreSummarizer

        return StoreSummarizer(self._store, self.terms)

    @cached_property
    def vocabulary(self) -> StoreVocabulary:
        from oqa.discovery.vocabulary import StoreVocabulary

        return StoreVocabulary(self._store, self.terms)


def refresh_snapshot(snapshot: StoreSnapshot | None, store: Store) -> StoreSnapshot:
    return snapshot if snapshot and snapshot.revision == store.revision else StoreSnapshot(store)
