"""Lays out the last day's counts as stacked bars, one an hour."""

from typing import NamedTuple

from wakeline.timestamps import moment

BAR_HEIGHT = 60
_SERIES: dict[str, dict[str, tuple[str, ...]]] = {
    "Messages": {name: (f"outcome:{name}",) for name in ("delivered", "dropped", "dead-lettered")},
    "Episodes": {
        "succeeded": ("episode:succeeded",),
        "failed": ("episode:failed", "episode:cannot-start"),
        "other": ("episode:later", "episode:stopped"),
    },
}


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


def last_day(hours: dict[int, dict[str, int]]) -> list[Chart]:
    return [_chart(title, series, hours) for title, series in _SERIES.items()]


def _chart(title: str, series: dict[str, tuple[str, ...]], hours: dict[int, dict[str, int]]) -> Chart:
    columns = {
        start: {name: sum(counts.get(key, 0) for key in keys) for name, keys in series.items()}
        for start, counts in hours.items()
    }
    peak, bars = max(sum(column.values()) for column in columns.values()), []
    for index, (start, column) in enumerate(columns.items()):
        top = float(BAR_HEIGHT)
        for name, count in column.items():
            if count:
                height = BAR_HEIGHT * count / peak
                top -= height
                bars.append(
                    Bar(index, round(top, 2), round(height, 2), name, f"{moment(start):%H}:00 UTC: {count:,} {name}")
                )
    return Chart(title, {name: sum(column[name] for column in columns.values()) for name in series}, peak, bars)
