"""Decide what validation must follow: what the user asked for, or else what the tables show."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

import pandas as pd

from prism.data.schema import Spec
from prism.run.settings import Settings
from profilers.errors import InputError
from profilers.model import Challenge, Profile
from profilers.names import listed
from profilers.structure.clocks import Clock, Later, find_later, likeliest_clock
from profilers.structure.groups import find_new_groups, find_possible_groups
from profilers.structure.model import Structure, find_structure, groups_across_time, groups_reason

if TYPE_CHECKING:
    from profilers.series.timeline import Timeline


class Compared(NamedTuple):
    """The training rows and any rows to predict, typed alike. `identifiers` are not features."""

    train: pd.DataFrame
    test: pd.DataFrame | None
    identifiers: Collection[str] = ()

    def shared(self) -> tuple[pd.DataFrame, pd.DataFrame] | None:
        if self.test is None or not (names := [name for name in self.train if name in self.test]):
            return None
        return self.train[names], self.test[names]


def stated_structure(settings: Settings, profile: Profile, timeline: Timeline | None) -> Structure:
    """What the options and the profile say, before the tables are compared."""
    later, reasons, groups = None, [], (profile.group,) if profile.group else ()
    if timeline:
        clock = Clock.of_column(timeline.time, bool(timeline.plan["time"].get("counter")))
        scale = clock.terms[timeline.time]
        later = Later(clock, scale * timeline.gap, timeline.horizon and scale * timeline.horizon)
        reasons += ["this is a forecast" if profile.series else "--time names the rows' time"]
    if profile.group:
        reasons += [
            "--group names the groups"
            if settings.group
            else f"the rows to predict are taken to have new values of {profile.group!r}"
        ]
    elif profile.keep_duplicates_together and not timeline:
        features = tuple(column.name for column in profile.features)
        return Structure(None, features, "training rows repeat, and the rows to predict are new", True)
    return Structure(later, groups, ", and ".join(reasons))


def choose_structure(settings: Settings, stated: Structure, tables: Compared) -> Structure:
    asked, both, seed = settings.validation, tables.shared(), settings.seed
    if asked == "shuffled":
        found = Structure(reason="--validation shuffled asks for it")
    elif asked == "group":
        found = Structure(None, asked_groups(settings, stated, tables), "--validation group asks for it")
    elif asked == "time":
        later = stated.later or (both and find_later(*both, tables.identifiers)) or asked_time(tables)
        found = Structure(later, stated.groups if settings.group else (), "--validation time asks for it")
    elif stated.later and both and not stated.groups and settings.task in ("regression", "classification"):
        found = stated
        if set(stated.terms) <= set(both[1]) and (new := groups_across_time(*both, stated.later, seed)):
            found = Structure(stated.later, new.columns, f"{stated.reason}, and {groups_reason(new)}")
    elif stated.later or not both:
        found = stated if stated.columns else Structure(reason="there are no rows to predict to compare with")
    else:
        found = find_structure(*both, tables.identifiers, seed)
        if settings.group:
            reason = "the rows to predict come later, and " * bool(found.later) + stated.reason
            found = Structure(found.later, stated.groups, reason)
        elif not found.later and stated.groups and not (stated.whole_rows and found.groups):
            found = stated
    if settings.gap is None:
        return found
    if not found.later:
        raise InputError(
            "--gap is for validation by time, and these rows are not split by time. Add --validation time."
        )
    clock, gap, horizon = found.later
    return replace(found, later=Later(clock, settings.gap, horizon and horizon - gap + settings.gap))


def asked_time(tables: Compared) -> Later:
    if clock := likeliest_clock(tables.train):
        return Later(clock)
    raise InputError(
        "--validation time needs a date, a year or a counter, and none is evident. Add --time COL."
    )


def asked_groups(settings: Settings, stated: Structure, tables: Compared) -> tuple[str, ...]:
    if stated.groups and not stated.whole_rows:
        return stated.groups
    found = find_new_groups(*both, settings.seed) if (both := tables.shared()) else None
    if groups := found.columns if found else find_possible_groups(tables.train, settings.seed):
        return groups
    raise InputError(
        "--validation group needs rows that belong together, and none are evident. Add --group COL."
    )


def with_structure(profile: Profile, structure: Structure) -> Profile:
    """The profile with the structure's challenges, which retrieve skills for it."""
    challenges, columns, group = list(profile.challenges), profile.columns, profile.group
    if structure.later and not profile.series:
        evidence = f"the rows to predict come later, by {structure.later.clock}"
        challenges.insert(0, Challenge("later-rows", evidence, 0.9, None, tuple(structure.terms)))
    if len(structure.groups) == 1 and not (group or structure.whole_rows):
        # Its values never come again, so a model could only memorise them. Free text still has its words.
        (group,) = structure.groups
        columns = tuple(
            replace(c, kind="identifier") if c.name == group and c.kind == "categorical" else c
            for c in columns
        )
        challenges = [challenge for challenge in challenges if challenge.tag != "groups"]
        challenges.append(Challenge("groups", f"rows share values of {listed([group])}", 0.8, None, (group,)))
    # The summary says how the rows were split, and the profile alone may have expected otherwise.
    followed = structure.whole_rows or profile.group in structure.groups
    notes = [note for note in profile.notes if followed or "share a fold" not in note]
    return replace(profile, challenges=tuple(challenges), columns=columns, group=group, notes=tuple(notes))


def split_spec(structure: Structure, features: Collection[str], seed: int) -> Spec | None:
    """What `split_units` needs, for the schema. `extra` are the columns that it reads beside the features."""
    extra = [name for name in structure.columns if name not in features]
    spec = {"clock": structure.terms, "groups": list(structure.groups), "seed": seed, "extra": extra}
    return spec if structure.columns else None
