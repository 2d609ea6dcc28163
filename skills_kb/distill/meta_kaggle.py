"""The medal notebooks of a Meta Kaggle export. Its tables run to gigabytes, so only matches are held."""

from __future__ import annotations

import csv
from collections.abc import Container, Iterator
from operator import itemgetter
from pathlib import Path

from skills_kb.errors import SkillError

MEDALS = {"1": "gold", "2": "silver", "3": "bronze"}


def rows(path: Path, *columns: str) -> Iterator[tuple[str, ...]]:
    """The named columns of a table, or nothing if it is absent. Only the first two are indispensable."""
    if not path.is_file():
        return
    csv.field_size_limit(2**31 - 1)
    with path.open(encoding="utf-8-sig", errors="replace", newline="") as file:
        reader = csv.reader(file)
        header = next(reader, [])
        if missing := [name for name in columns[:2] if name not in header]:
            raise SkillError(f"{path} has no column {missing[0]}")
        pick = itemgetter(*(header.index(name) if name in header else -1 for name in columns))
        for row in reader:
            if len(row) >= len(header):
                row.append("")
                # An export that went through pandas writes 1 as 1.0.
                yield tuple(value.removesuffix(".0") for value in pick(row))


def look_up(path: Path, wanted: Container[str], key: str, column: str) -> dict[str, str]:
    if not wanted:
        return {}
    return {found: value for found, value in rows(path, key, column) if found in wanted and value}


def medal_notebooks(export: Path, code: Path, least: str) -> Iterator[tuple[Path, dict[str, str]]]:
    """Notebooks with a medal for votes, and those behind a medal-winning submission."""
    if least not in MEDALS.values():
        raise SkillError(f"--medal must be one of {', '.join(MEDALS.values())}, not {least!r}")
    if not any(code.glob("[0-9][0-9][0-9][0-9]")):
        raise SkillError(f"{code} has no folders like 0014/000; name Meta Kaggle Code's folder with --code")
    good = list(MEDALS)[: list(MEDALS.values()).index(least) + 1]

    of_teams = ("Medal", "PrivateLeaderboardSubmissionId", "PrivateLeaderboardRank", "CompetitionId")
    teams = {row[1]: row for row in rows(export / "Teams.csv", *of_teams) if row[0] in good and row[1]}
    submitted = look_up(export / "Submissions.csv", teams, "Id", "SourceKernelVersionId")
    sources, contest = {}, {}
    for submission, version in submitted.items():
        medal, _, place, contest[version] = teams[submission]
        sources[version] = {"place": place, "medal": "competition", "tier": MEDALS[medal]}

    kernel_of = look_up(export / "KernelVersions.csv", sources, "Id", "ScriptId")
    placed, kernels = set(kernel_of.values()), {}
    columns = ("Medal", "CurrentKernelVersionId", "Id", "AuthorUserId", "CurrentUrlSlug")
    for medal, version, kernel, author, slug in rows(export / "Kernels.csv", *columns):
        if medal in good and version:
            sources.setdefault(version, {"medal": "notebook", "tier": MEDALS[medal]})
            kernel_of[version] = kernel
        if medal in good or kernel in placed:
            kernels[kernel] = (author, slug)

    links = export / "KernelVersionCompetitionSources.csv"
    contest = look_up(links, sources, "KernelVersionId", "SourceCompetitionId") | contest
    contests = look_up(export / "Competitions.csv", set(contest.values()), "Id", "Slug")
    users = look_up(export / "Users.csv", {author for author, _ in kernels.values()}, "Id", "UserName")
    for version in sorted(filter(str.isdecimal, sources), key=int):
        author, slug = kernels.get(kernel_of.get(version, ""), ("", ""))
        folder = code / f"{int(version) // 1_000_000:04d}" / f"{int(version) // 1000 % 1000:03d}"
        file = min(folder.glob(f"{version}.*"), default=folder / f"{version}.ipynb")
        url = f"https://www.kaggle.com/code/{users.get(author)}/{slug}?scriptVersionId={version}"
        source = {
            "competition": contests.get(contest.get(version, ""), ""),
            **sources[version],
            "url": url if author in users and slug else "",
            "file": file.relative_to(code).as_posix(),
        }
        yield file, source
