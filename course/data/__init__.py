"""The course's five data sets. CREDITS.md, beside this file, says who made them."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd
    import torch

FOLDER = Path(__file__).parent
BIKE_FEATURES = ["rentals", "temp", "humidity", "windspeed"]


def _table(name: str, **options: Any) -> "pd.DataFrame":
    import pandas as pd

    return pd.read_csv(FOLDER / name, encoding="utf-8", **options)


def bikes() -> "pd.DataFrame":
    """Hourly bike rentals in Washington DC in 2011: 8,645 rows, with 115 hours absent."""
    return _table("bike_hourly.csv", parse_dates=["time"])


def bikes_every_hour() -> "pd.DataFrame":
    """All 8,760 hours, indexed by time, with the columns BIKE_FEATURES and `recorded`.

    An absent hour has no rentals and the last known weather, and `recorded` is False.
    """
    table = bikes().set_index("time")[BIKE_FEATURES].asfreq("h")
    recorded = table["rentals"].notna()
    return table.fillna({"rentals": 0}).ffill().assign(recorded=recorded)


def airports() -> "pd.DataFrame":
    """Hourly weather at three New York airports, February to April 2013, airport by airport."""
    return _table("airport_weather.csv", parse_dates=["time"])


def digits() -> "tuple[torch.Tensor, torch.Tensor]":
    """1,797 handwritten digits: float32 images (1797, 8, 8) from 0 to 16, and int64 labels."""
    import torch

    rows = torch.tensor(_table("digits_8x8.csv").to_numpy())
    return rows[:, 1:].reshape(-1, 8, 8).float().contiguous(), rows[:, 0].contiguous()


def sonnets() -> str:
    """Shakespeare's 154 sonnets, with a blank line between them."""
    return (FOLDER / "sonnets.txt").read_text(encoding="utf-8")


def vowels(split: str) -> "tuple[list[torch.Tensor], torch.Tensor]":
    """The "train" or "test" utterances, each (T, 12), and their speakers, from 0 to 8."""
    import torch

    from course.errors import CourseError

    if split not in ("train", "test"):
        raise CourseError(f'Ask for the "train" or the "test" split, not {split!r}.')
    table = _table("japanese_vowels.csv")
    table = table[table["split"] == split]
    frames = torch.tensor(table.loc[:, "c1":].to_numpy("float32")).contiguous()
    speakers = table.groupby("utterance", sort=False)["speaker"]
    return list(frames.split(speakers.size().tolist())), torch.tensor(
        speakers.first().to_numpy() - 1
    )
