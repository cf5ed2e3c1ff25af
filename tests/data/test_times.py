from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from imdb_jax import UserError
from imdb_jax.config.schema import DataConfig
from imdb_jax.data import timeline, times
from imdb_jax.data.dataset import Loader, load_dataset
from imdb_jax.data.in_memory import InMemory
from tests.reviews import reviews

FORMATS = [
    *("%Y-%m-%d %H:%M", "%Y-%m-%dT%H:%M:%SZ", "%Y/%m/%d %H:%M", "%d/%m/%Y %H:%M", "%d.%m.%Y %H:%M"),
    *("%m/%d/%Y %I:%M %p", "%m/%d/%y %H:%M", "%d/%m/%y %H:%M", "%y-%m-%d %H:%M"),
    *("%b %d, %Y %H:%M", "%d %B %Y %H:%M", "%a %b %d %H:%M:%S +0000 %Y"),
]
MINUTES = st.integers(0, 30 * 365 * 24 * 60).map(
    lambda minutes: datetime(1995, 1, 1, tzinfo=UTC) + timedelta(minutes=minutes)
)


def parse(cells, order=""):
    return times.parse(cells, order, lambda cell, fault: UserError(f"{cell} {fault}")).tolist()


@pytest.mark.parametrize("form", FORMATS)
@given(moments=st.lists(MINUTES, min_size=1, max_size=6))
def test_dates_read_as_they_were_written_or_ask_for_their_order(form, moments):
    cells, expected = [m.strftime(form) for m in moments], [m.timestamp() for m in moments]
    try:
        found = parse(cells)
    except UserError as error:
        assert "data.date_order" in str(error) and form[1] in "dmy"
        found = parse(cells, {"d": "dmy", "m": "mdy", "y": "ymd"}[form[1]])
    assert found == expected


def test_one_date_settles_the_order_of_its_column_and_zones_count():
    assert parse(["03/04/2025", "13/04/2025"]) == parse(["2025-04-03", "2025-04-13"])
    assert parse(["03/04/2025", "04/13/2025"]) == parse(["2025-03-04", "2025-04-13"])
    early, late = parse(["2025-01-01T12:00+05:00", "2025-01-01T08:00Z"])
    assert late - early == 3600
    assert parse(["9", "10", "1.5e3"]) == [9, 10, 1500]


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["03/04/2025", "05/04/2025"], "03/04/2025 could be day/month/year or month/day/year"),
        (["13/04/2025", "14/04/2025", "04/15/2025"], "04/15/2025 is no date in the column's order"),
        (["2025-02-30"], "is no date"),
        (["2025-01-01", "yesterday"], "yesterday is no date"),
        (["2025-01-01", "March 3"], "March 3 is no date"),
        (["2025-01-01", "45000"], "45000 is no date"),
    ],
)
def test_a_doubtful_date_gets_a_message(cells, message):
    with pytest.raises(UserError, match=message):
        parse(cells)


@given(st.lists(st.integers(0, 60), min_size=40, max_size=200), st.sampled_from([0.1, 0.2, 5]))
def test_folds_validate_on_disjoint_rows_that_follow_all_their_training_rows(values, size):
    when, used = np.array(values, float), np.zeros(len(values), bool)
    for fold in range(5):
        try:
            is_train, is_held = timeline.latest(when, size, fold)
        except UserError as error:
            assert "time" in str(error)
            return
        assert when[is_train].max() < when[is_held].min()
        assert np.array_equal(is_train | is_held, ~used) and not (is_train & is_held).any()
        used |= is_held


def test_a_run_validates_on_the_latest_rows_less_those_of_a_known_text_or_group():
    texts, labels = ([column[n * 51 % 100] for n in range(100)] for column in reviews(100))
    groups = list(range(100))
    texts[99], groups[98] = texts[0], 1
    given = InMemory.of(texts, labels, groups=groups, times=np.arange(100))
    first, second = (Loader(given).load(DataConfig(fold=n, group_by="exact")) for n in (0, 1))
    assert sorted(first.validation.ids) == list(range(80, 98))
    assert first.left_out == {"validation": 2}
    assert sorted(first.untested_validation.ids) == list(range(80, 100))
    assert sorted((second.train + second.untested_validation).ids) == list(range(80))
    assert sorted(second.validation.ids) == list(range(64, 80))


def test_a_files_doubtful_date_is_named_with_its_line(tmp_path):
    rows = [f"text {n},{n % 2},{n % 9 + 1:02}/03/2025" for n in range(40)]
    (file := tmp_path / "rows.csv").write_text("\n".join(["text,label,created", *rows]))
    config = {"source": str(file), "time_column": "created"}
    with pytest.raises(UserError, match=r"created.*line 2: .01/03/2025. could be"):
        load_dataset(DataConfig(**config))
    assert set(load_dataset(DataConfig(**config, date_order="dmy")).validation.ids % 9) == {7, 8}


@pytest.mark.parametrize("form", ["%H:%M %d/%m/%Y", "%a, %d/%m/%Y %H:%M", "%d %m %Y %H:%M"])
def test_a_column_has_one_order_wherever_the_date_stands_in_its_cell(form):
    moments = [datetime(2025, 4, day, 14, 30, tzinfo=UTC) for day in (3, 13)]
    cells = [moment.strftime(form) for moment in moments]
    assert parse(cells) == [moment.timestamp() for moment in moments]
    with pytest.raises(UserError, match="date_order"):
        parse(cells[:1])


def test_zones_count_by_name_and_beside_gmt():
    noon = ["12:00 UTC", "14:00 GMT+2", "14:00:00 GMT+0200 (Eastern European Time)", "04:00 PST"]
    assert parse([f"Jan 5 2025 {time}" for time in noon]) == parse(["2025-01-05T12:00Z"]) * 4
    early, late = parse(["Jan 5 2025 12:00 IST", "Jan 5 2025 13:00 IST"])
    assert late - early == 3600
    with pytest.raises(UserError, match="Write IST as an offset"):
        parse(["Jan 5 2025 12:00 IST", "Jan 5 2025 13:00 UTC"])


def test_dates_that_would_sort_wrongly_as_numbers_are_refused():
    for cells in (["15032024", "1042024"], ["3.2024", "12.2023"]):
        with pytest.raises(UserError, match="a date that ends with its year"):
            parse(cells)
    assert parse(["20240315", "201903", "1e-3"]) == [20240315, 201903, 0.001]
