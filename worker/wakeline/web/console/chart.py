"""Lays out the last day's counts as stacked bars, one an hour."""

from datetime import datetime
from typing import NamedTuple, get_args

from wakeline.client.operator.stats import HourCounts
from wakeline_contracts.receipt import Outcome

BAR_HEIGHT = 60

Column = dict[str, int]  # one hour's count for each series, from the bottom up


class Bar(NamedTuple):
    column: int
    top: float
    height: float
    series: str
    label: str


class Chart(NamedTuple):
    title: str
    totals: dict[str, int]
    peak: int
    bars: list[Bar]


def last_day(hours: list[HourCounts]) -> list[Chart]:
    return [
        _chart("Messages", {hour.start: _messages(hour) for hour in hours}),
        _chart("Episodes", {hour.start: _episodes(hour) for hour in hours}),
    ]


def _messages(hour: HourCounts) -> Column:
    return {outcome: hour.outcomes.get(outcome, 0) for outcome in get_args(Outcome)}


def _episodes(hour: HourCounts) -> Column:
    def ended(*endings: str) -> int:
        return sum(hour.episodes.get(ending, 0) for ending in endings)

    return {
        "succeeded": ended("succeeded"),
        "failed": ended("failed", "cannot-start", "signed-out"),
        "other": ended("later", "limited", "stopped", "lapsed"),
    }


def _chart(title: str, columns: dict[datetime, Column]) -> Chart:
    peak = max(sum(column.values()) for column in columns.values())
    totals: dict[str, int] = {}
    bars = []
    for index, (start, column) in enumerate(columns.items()):
        top = float(BAR_HEIGHT)
        for series, count in column.items():
            totals[series] = totals.get(series, 0) + count
            if count:
                height = BAR_HEIGHT * count / peak
                top -= height
                label = f"{start:%H}:00 UTC: {count:,} {series}"
                bars.append(Bar(index, round(top, 2), round(height, 2), series, label))
    return Chart(title, totals, peak, bars)
