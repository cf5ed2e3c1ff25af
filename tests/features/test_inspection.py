import re

import pytest

from imdb_jax.config.schema import DataConfig, FeatureConfig
from imdb_jax.features.inspection import describe
from tests.reviews import dataset_from_texts


@pytest.mark.parametrize("classes", [77, 1000])
def test_many_classes_are_listed_by_size_in_a_narrow_table(classes):
    labels = [f"c{n}" for n in range(classes)] * 5 + ["c7"] * 20 + ["lone"] * (classes < 1000)
    dataset = dataset_from_texts([f"text {n}" for n in range(len(labels))], labels, DataConfig())
    shown = describe(dataset, FeatureConfig(), 0)
    table = next(part for part in shown.split("\n\n") if part.startswith("class "))
    assert table.splitlines()[1].split() == ["c7", "20", "5"]
    assert re.search(r"\nlone +1 +0$" if classes < 1000 else r"\n\(900 more\)\n", table)
