import pytest

from course import data
from course.errors import CourseError


def test_the_bike_table_and_its_absent_hours():
    recorded, every = data.bikes(), data.bikes_every_hour()
    assert (len(recorded), len(every), every["recorded"].sum()) == (8645, 8760, 8645)
    assert every["rentals"].sum() == recorded["rentals"].sum()
    assert not every.isna().any().any()


def test_the_digits_and_the_vowels():
    images, labels = data.digits()
    assert images.shape == (1797, 8, 8) and labels.unique().tolist() == list(range(10))
    for split, count in (("train", 270), ("test", 370)):
        utterances, speakers = data.vowels(split)
        assert len(utterances) == len(speakers) == count
        assert {each.shape[1] for each in utterances} == {12}
        assert speakers.unique().tolist() == list(range(9))
    with pytest.raises(CourseError, match='"train" or the "test"'):
        data.vowels("validation")


def test_every_data_file_is_credited():
    credits = (data.FOLDER / "CREDITS.md").read_text(encoding="utf-8")
    files = [path.name for path in data.FOLDER.iterdir() if path.suffix in (".csv", ".txt")]
    assert len(files) == 5 and all(name in credits for name in files)
