"""One coverage report, as tables. The desk, the command and the weekly mail all show these.

The database adds up, so that no table here has a row for each clipping unless it lists them.
"""

from collections.abc import Sequence
from dataclasses import astuple, dataclass
from datetime import date
from functools import cached_property
from typing import Any

import pandas
from pandas import DataFrame

from nightdesk.clock import today
from nightdesk.outcomes import BadInput
from nightdesk.press import register
from nightdesk.press.coverage import GENERAL
from nightdesk.project import Project
from nightdesk.reports.period import EARLIEST, LATEST, Period
from nightdesk.store import posts, queries
from nightdesk.text import counted

ALL = 2**31 - 1  # rows
NO_GROUP = "No group"
# The longest period, in days, whose trend goes by each unit.
_UNITS = (("day", "D", 62), ("week", "W", 400), ("month", "M", 3700), ("year", "Y", ALL))


@dataclass(frozen=True)
class Totals:
    articles: int  # that are about a chosen entity
    mentions: int  # articles that only name one

    @property
    def clippings(self) -> int:
        return self.articles + self.mentions


def all_days(project: Project) -> Period:
    """From the first clipping to the last."""
    span = project.db.query(queries.run, "coverage_span")[0]
    days = [date.fromisoformat(day) for day in span if day]
    days = [min(max(day, EARLIEST), LATEST) for day in days] or [
        today(project.settings.site.timezone)
    ]
    return Period(days[0], days[-1])


class Report:
    def __init__(
        self,
        project: Project,
        period: Period,
        entities: Sequence[str] = (),
        groups: Sequence[str] = (),
        closed: Sequence[int] = (),
    ) -> None:
        """On these entities, by id or name, and all in these groups. With neither, on everyone.

        `closed` has the ids of the private forums that its reader may not see.
        """
        self._db, self.period, self.closed = project.db, period, list(closed)
        rows = [*project.db.query(queries.run, "coverage_entities")]
        forums, usual = project.db.query(posts.forums_by_name), project.settings.press.forum
        hidden = {name for name, forum in forums.items() if forum.id in closed}
        self._unseen = [row.id for row in rows if (row.forum or usual).casefold() in hidden]
        general = GENERAL, "General news", "", ""
        known = _frame([*rows, general], "id", "name", "Group", "forum").set_index("id")
        namesakes = known["name"].duplicated(keep=False) & (known.index != GENERAL)
        known["Entity"] = known["name"].mask(namesakes, known["name"] + " (" + known.index + ")")
        # "Rivals" and "rivals" are one group.
        known["Group"] = known.groupby(known["Group"].str.casefold())["Group"].transform("min")
        self._known = known
        self.all_groups: list[str] = sorted(set(known["Group"]) - {""})
        self.entities = [project.db.query(register.require, e).id for e in dict.fromkeys(entities)]
        self.groups = [self._group(typed) for typed in dict.fromkeys(groups)]
        self._chosen = sorted({*self.entities, *known.index[known["Group"].isin(self.groups)]})

    @property
    def scope(self) -> str:
        names = (self.name_of(each) for each in self.entities if each not in self._unseen)
        return ", ".join([*self.groups, *names]) or "All entities"

    @property
    def file_name(self) -> str:
        return f"coverage-{self.period.first}-to-{self.period.last}"

    def name_of(self, entity_id: str) -> str:
        return str(self._known.loc[entity_id, "Entity"])

    @cached_property
    def totals(self) -> Totals:
        return _totals(self._by_day)

    @cached_property
    def totals_before(self) -> Totals:
        return _totals(self._counts("coverage_by_day", self.period.before, "day"))

    @property
    def summary(self) -> str:
        now, before = self.totals, self.totals_before
        return (
            f"{counted(now.articles, 'article')} about them and {now.mentions:,} only mentioning "
            f"them, against {before.articles:,} and {before.mentions:,} in {self.period.before}."
        )

    @property
    def unit(self) -> str:
        """Of the trend."""
        return next(name for name, _, most in _UNITS if self.period.days <= most)

    @cached_property
    def trend(self) -> DataFrame:
        """A row for each day, week, month or year, even if it has nothing."""
        code = next(code for name, code, _ in _UNITS if name == self.unit)
        steps = pandas.period_range(self.period.first, self.period.last, freq=code)
        days = pandas.to_datetime(self._by_day["day"], format="%Y-%m-%d").dt.to_period(code)
        table = self._by_day[["Articles", "Mentions"]].groupby(days).sum()
        table = table.reindex(steps, fill_value=0).reset_index(drop=True)
        table.insert(0, "From", [max(day, self.period.first) for day in steps.start_time.date])
        return table

    @cached_property
    def by_entity(self) -> DataFrame:
        """Share is of the articles about entities. General news is nobody's voice."""
        now, before = (
            self._counts("coverage_by_entity", period, "id", "Stories").set_index("id")
            for period in (self.period, self.period.before)
        )
        ids = now.index.union(before.index).union(pandas.Index(self._chosen, dtype=object))
        ids = ids.difference(pandas.Index(self._unseen, dtype=object))
        table = now.reindex(ids, fill_value=0).join(self._known[["Entity", "Group"]])
        voices = table["Articles"].where(table.index != GENERAL)
        table["Share"] = voices / (voices.sum() or 1)
        table["Articles before"] = before["Articles"].reindex(ids, fill_value=0)
        table["Change"] = table["Articles"] - table["Articles before"]
        columns = ["Entity", "Stories", "Articles", "Mentions", "Share", "Articles before"]
        return _most_first(table[[*columns, "Change", "Group"]])

    @cached_property
    def by_group(self) -> DataFrame:
        """The sums of its entities' rows. Empty if none has a group."""
        table = self.by_entity[self.by_entity.index != GENERAL]
        columns = ["Articles", "Mentions", "Share", "Articles before", "Change"]
        sums = table.groupby(table["Group"].replace("", NO_GROUP))[columns].sum().reset_index()
        return _most_first(sums if table["Group"].any() else sums.head(0))

    @cached_property
    def by_source(self) -> DataFrame:
        return _most_first(self._counts("coverage_by_source", self.period, "Source"))

    def clippings(self, most: int = ALL, skip: int = 0) -> DataFrame:
        """A row for each article, newest first."""
        rows = self._every_row if (most, skip) == (ALL, 0) else self._rows(most, skip)
        table = rows.drop_duplicates("item").set_index("item")
        table["Date"] = table["day"].map(date.fromisoformat)
        for column, wanted in (("About", True), ("Mentions", False)):
            some = rows[rows["is_subject"] == wanted]
            names = (some["entity"] + "; ").groupby(some["item"]).sum().astype(str)
            table[column] = names.str.removesuffix("; ").reindex(table.index, fill_value="")
        table = table.rename(columns={"source": "Source"})
        return table[["Date", "Headline", "Source", "About", "Mentions", "Link"]]

    def sheets(self, kind: str) -> dict[str, DataFrame]:
        """For a "csv" file, the clippings. For a workbook, everything."""
        if kind == "csv":
            return {"Clippings": self.clippings()}
        now, before = self.totals, self.totals_before
        periods = [
            (self.scope, self.period.first, self.period.last, now.articles, now.mentions),
            ("The period before", *astuple(self.period.before), before.articles, before.mentions),
        ]
        return {
            "Summary": _frame(periods, "Coverage of", "From", "To", "Articles", "Mentions"),
            "Clippings": self.clippings(),
            **self.tables,
        }

    @property
    def tables(self) -> dict[str, DataFrame]:
        return {
            **({} if self.by_group.empty else {"By group": self.by_group}),
            "By entity": self.by_entity,
            "By source": self.by_source,
            f"By {self.unit}": self.trend,
        }

    def counts(self, by: list[str]) -> DataFrame:
        """By any of entity, group, source, month and day together."""
        rows = self._every_row
        rows = rows.assign(
            month=rows["day"].str[:7],
            group=rows["id"].map(self._known["Group"]).replace("", NO_GROUP),
            story=rows["story"].where(rows["is_subject"]),
            article=rows["item"].where(rows["is_subject"]),
        )
        table = rows.groupby(by).agg(
            stories=("story", "nunique"),
            articles=("article", "nunique"),
            mentions=("item", "nunique"),
        )
        table["mentions"] -= table["articles"]
        if by in (["entity"], ["source"], ["group"]):
            table = table.sort_values(["stories", "articles"], ascending=False, kind="stable")
        return table.reset_index().rename(columns=str.capitalize)

    @cached_property
    def _by_day(self) -> DataFrame:
        return self._counts("coverage_by_day", self.period, "day")

    @cached_property
    def _every_row(self) -> DataFrame:
        return self._rows(ALL, 0)

    def _rows(self, most: int, skip: int) -> DataFrame:
        found = self._ask("coverage_clippings", self.period, most=most, skip=skip)
        rows = _frame(
            found, "item", "story", "day", "source", "Headline", "Link", "id", "is_subject"
        )
        rows["entity"] = rows["id"].map(self._known["Entity"]).astype(object)
        return rows.astype({"is_subject": bool})

    def _counts(self, query: str, period: Period, key: str, *more: str) -> DataFrame:
        numbers = [*more, "Articles", "Mentions"]
        table = _frame(self._ask(query, period), key, *numbers).astype(dict.fromkeys(numbers, int))
        table["Mentions"] -= table["Articles"]  # the query gives them both together
        return table

    def _ask(self, query: str, period: Period, **values: int) -> Sequence[Sequence[Any]]:
        days = {"first": period.first.isoformat(), "last": period.last.isoformat()}
        who = {"everyone": not self._chosen, "entities": self._chosen or [GENERAL]}
        unseen = self._unseen or [" "]  # no id. PostgreSQL takes an empty list for one of numbers.
        access = {"sees_all": not self.closed, "closed": self.closed, "unseen": unseen}
        return self._db.query(queries.run, query, **days, **who, **access, **values)

    def _group(self, typed: str) -> str:
        for group in self.all_groups:
            if group.casefold() == typed.strip().casefold():
                return group
        known = ", ".join(self.all_groups[:20]) or "none"
        raise BadInput(f"No entity is in the group “{typed}”. The register's groups: {known}.")


def _frame(rows: Sequence[Sequence[Any]], *columns: str) -> DataFrame:
    return DataFrame(list(map(tuple, rows)), columns=list(columns), dtype=object)


def _totals(by_day: DataFrame) -> Totals:
    return Totals(int(by_day["Articles"].sum()), int(by_day["Mentions"].sum()))


def _most_first(table: DataFrame) -> DataFrame:
    by = ["Articles", "Mentions", table.columns[0]]
    return table.sort_values(by, ascending=[False, False, True])
