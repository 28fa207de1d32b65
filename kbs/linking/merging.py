"""Merging groups of terms, pair by pair, unless they contradict each other."""

import polars as pl

_STORED = -1

NO_MOVES = pl.DataFrame(schema={"group": pl.Int32, "into": pl.Int32})


def merge(pairs: pl.DataFrame, claims: pl.DataFrame, next_entity: int) -> pl.DataFrame:
    """Moves (`group`, `into`) that join `group` with `other` for each pair in turn.

    Claims are (`group`, `slot`, `value`). Two groups stay apart if both claim a slot and agree on no value for it,
    or if both are already stored. The lowest number of a merged group stands for it, so a stored one survives.
    """
    pairs = pairs.select(group=pl.min_horizontal("group", "other"), other=pl.max_horizontal("group", "other"))
    pairs = pairs.unique(maintain_order=True).filter(pl.col("other") >= next_entity)
    # Most pairs touch no other pair, and need no loop.
    ends = pl.concat([pairs["group"], pairs["other"]])
    is_entangled = pl.any_horizontal(pl.all().is_in(ends.filter(ends.is_duplicated()).implode()))
    apart = compatible(pairs.filter(~is_entangled), claims).select(group="other", into="group")
    return pl.concat([apart, _merge_in_turn(pairs.filter(is_entangled), claims, next_entity)])


def compatible(pairs: pl.DataFrame, claims: pl.DataFrame) -> pl.DataFrame:
    """The pairs whose own claims agree."""
    clashes = (
        pairs.select("group", "other")
        .join(claims, on="group")
        .join(claims.rename({"group": "other"}), on=["other", "slot"])
        .group_by("group", "other", "slot")
        .agg(agreed=(pl.col("value") == pl.col("value_right")).any())
        .filter(~pl.col("agreed"))
    )
    return pairs.join(clashes, on=["group", "other"], how="anti", maintain_order="left")


def _merge_in_turn(pairs: pl.DataFrame, claims: pl.DataFrame, next_entity: int) -> pl.DataFrame:
    involved = pl.concat([pairs["group"], pairs["other"]]).unique()
    slots: dict[int, dict[int, set[int]]] = {
        group: {_STORED: {group}} if group < next_entity else {} for group in involved.to_list()
    }
    claims = claims.filter(pl.col("group").is_in(involved.implode())).select("group", "slot", "value")
    for group, slot, value in claims.iter_rows():
        slots[group].setdefault(slot, set()).add(value)
    parents: dict[int, int] = {}

    def root(group: int) -> int:
        while group in parents:
            group = parents[group]
        return group

    for group, other in pairs.select("group", "other").iter_rows():
        kept, lost = sorted((root(group), root(other)))
        ours, theirs = slots[kept], slots[lost]
        if kept != lost and not any(slot in ours and ours[slot].isdisjoint(values) for slot, values in theirs.items()):
            parents[lost] = kept
            for slot, values in theirs.items():
                ours.setdefault(slot, set()).update(values)
    return pl.DataFrame({"group": list(parents), "into": list(map(root, parents))}, schema=NO_MOVES.schema)


def moved(mentions: pl.DataFrame, moves: pl.DataFrame) -> pl.DataFrame:
    joined = mentions.join(moves, on="group", how="left", maintain_order="left")
    return joined.with_columns(group=pl.coalesce("into", "group")).drop("into")
