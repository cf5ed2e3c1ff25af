"""No scored row nearly copies a training row, so random labels validate at chance."""

import random
from collections import Counter

import numpy as np
import pytest

import imdb_jax
from imdb_jax.config.schema import DataConfig
from imdb_jax.data import batches, grouping, sharing
from imdb_jax.data.dataset import Loader, load_dataset
from imdb_jax.data.in_memory import InMemory
from imdb_jax.data.near_copies import NearCopies
from imdb_jax.data.words import Words
from imdb_jax.errors import UserError
from tests.data import definition

SIGNATURE = [f"signed{n}" for n in range(14)]


def loader_of(texts, labels):
    return Loader(InMemory.of(texts, labels))


def words(dice, count, vocabulary=5000):
    return [f"w{dice.randrange(vocabulary)}" for _ in range(count)]


def changed(dice, text):
    """With one word replaced, dropped or inserted, or two swapped."""
    text, (one, other) = list(text), dice.sample(range(len(text)), 2)
    kind = dice.choice(["replace", "drop", "insert", "swap"])
    if kind == "swap":
        text[one], text[other] = text[other], text[one]
    else:
        text[one : one + (kind != "insert")] = words(dice, kind != "drop")
    return text


def variants(dice, shortest, longest, count):
    original = words(dice, dice.randint(shortest, longest))
    return [changed(dice, original) for _ in range(count)]


def windows(dice):
    size, document = dice.randint(8, 40), words(dice, 120)
    step = size // dice.choice([2, 4])
    return [document[n * step :][:size] for n in range(4)]


def pieces(dice):
    sentence = words(dice, 20)
    return [sentence, *(sentence[dice.randrange(12) :][: dice.randint(3, 12)] for _ in range(4))]


def rewritten(dice):
    original = words(dice, 150)
    return [[w if dice.random() > 0.04 else words(dice, 1)[0] for w in original] for _ in range(3)]


def augmented(dice):
    """As EDA does (Wei and Zou, 2019), with changes to a fifth of the words."""
    original = words(dice, dice.randint(15, 60))
    family = [original] * 4
    for _ in range(len(original) // 5):
        family[1:] = [changed(dice, text) for text in family[1:]]
    return family


def mistyped(dice):
    original = words(dice, dice.randint(15, 60))
    return [[w + dice.choice("abcdefgh") * (dice.random() < 0.15) for w in original] for _ in "123"]


def chunks(dice):
    size, document = dice.choice([25, 50, 90]), words(dice, 300)
    return [document[n * size * 4 // 5 :][:size] for n in range(3)]


def replies(dice):
    quoted = words(dice, 7)
    return [quoted, *(words(dice, 40) + quoted for _ in range(2))]


# Each gives texts that have one label.
FAMILIES = {
    "copies": lambda dice: [words(dice, 6)] * 3,
    "short variants": lambda dice: variants(dice, 4, 7, 4),
    "two variants": lambda dice: variants(dice, 8, 70, 2),
    "many variants": lambda dice: variants(dice, 8, 20, 15),
    "signed variants": lambda dice: [text + SIGNATURE for text in variants(dice, 8, 12, 3)],
    "rewritten": rewritten,
    "windows": windows,
    "pieces": pieces,
    "augmented": augmented,
    "mistyped": mistyped,
    "chunks": chunks,
    "replies": replies,
}


@pytest.mark.parametrize("seed", range(8))
def test_the_search_finds_what_the_definition_says(seed, monkeypatch):
    monkeypatch.setattr(batches, "BATCH_ITEMS", 200)
    monkeypatch.setattr(sharing, "BATCH_ITEMS", 200)
    dice = random.Random(seed)
    rows = [text for make in FAMILIES.values() for _ in range(3) for text in make(dice)]
    rows += [words(dice, dice.randrange(14), dice.choice([8, 60])) for _ in range(60)]
    rows += [[*SIGNATURE, f"v{n % 9}", *SIGNATURE, *words(dice, 3)] for n in range(seed * 6)]
    texts = sorted({" ".join(row) for row in rows})
    is_source = np.array([dice.random() < 0.4 for _ in texts])
    chance = [0.1, 1e-5][seed % 2]
    found = NearCopies(texts, chance).of(is_source) & ~is_source
    expected = definition.near_copies(texts, np.array(texts)[is_source].tolist(), chance)
    assert set(np.array(texts)[found]) == expected and len(expected) > 20


def test_words_ignore_case_and_marks_and_a_chinese_character_is_one():
    found = Words.of(["So, I don’t  KNOW", "", "dont know", "很好吃。", "好", "!", "абвгде абвгдж"])
    assert found.lengths.tolist() == [4, 0, 2, 3, 1, 0, 2]
    assert found.ids[2:4].tolist() == found.ids[4:6].tolist() and found.ids[7] == found.ids[9]
    assert found.counts.tolist() == [1] * 6 + [2] * 3


@pytest.mark.parametrize("family", FAMILIES)
def test_a_family_stays_on_one_side_of_the_scored_rows(family):
    dice = random.Random(0)
    of_text = {" ".join(text): n for n in range(150) for text in FAMILIES[family](dice)}
    loader = loader_of(list(of_text), [n % 2 for n in of_text.values()])
    for fold in range(5):
        data = loader.load(DataConfig(fold=fold))
        trained, scored = (
            {of_text[t] for t in part.texts} for part in (data.train, data.validation)
        )
        # Two changes to four words can leave less than half, which is no near-copy.
        assert len(trained & scored) <= (2 if family == "short variants" else 0)
        assert len(data.validation) > 0.17 * len(of_text)


def planted(dice, path):
    """Families of every kind with random labels, some spread over authors who write others too."""
    authors = [(dice.choice("ab"), words(dice, 2)) for _ in range(60)]
    rows = []
    for make in dice.choices(list(FAMILIES.values()), k=150):
        label, author = dice.choice("ab"), f"alone{len(rows)}"
        is_reposted = dice.random() < 0.2
        for text in make(dice):
            if is_reposted:
                author = dice.choice([n for n, each in enumerate(authors) if each[0] == label])
            rows.append(f"{' '.join(text)},{label},{author}")
    for author, (label, habits) in enumerate(authors):
        rows += [f"{' '.join(habits + words(dice, 8))},{label},{author}" for _ in range(3)]
    path.write_text("\n".join(["text,label,author", *rows]))
    return {"data.source": str(path), "data.group_column": "author"}


def validation_interval(data):
    changes = {"backend": "numpy", "model.hidden": (), "optimizer.learning_rate": 0.05}
    changes |= {"train.epochs": 2, "train.batch_size": 64}
    fitted = imdb_jax.fit(overrides=changes | data, quiet=True)
    return fitted.validation["accuracy_interval"]


@pytest.mark.parametrize(
    ("draws", "most_misses"), [(10, 2), pytest.param(100, 10, marks=pytest.mark.slow)]
)
def test_random_labels_validate_within_the_interval_of_chance(tmp_path, draws, most_misses):
    """A true 95% interval misses more often than this in one set of draws in a hundred."""
    misses = 0
    for seed in range(draws):
        low, high = validation_interval(planted(random.Random(seed), tmp_path / "rows.csv"))
        misses += not low <= 0.5 <= high
    assert misses <= most_misses


def test_the_same_rows_leak_if_only_identical_texts_are_grouped(tmp_path):
    data = planted(random.Random(0), tmp_path / "rows.csv")
    low, _ = validation_interval({"data.source": data["data.source"], "data.group_by": "exact"})
    assert low > 0.7


@pytest.mark.parametrize("by", ["auto", "exact"])
def test_reposts_that_link_all_authors_are_left_out_counted_and_refitted(write, by):
    dice, rows = random.Random(0), []
    for n in range(400):
        text = " ".join(words(dice, 10))
        rows += [f"{text},{n % 2},{author}" for author in dice.sample(range(200), 2)]
    source = str(write("\n".join(["text,label,author", *rows])))
    data = load_dataset(DataConfig(source=source, group_column="author", group_by=by))
    assert not set(data.train.texts) & set(data.validation.texts)
    assert len(data.train) + len(data.validation) + data.left_out["validation"] == 800
    assert f"{data.left_out['validation']} of" in data.notes[-1] and len(data.validation) > 40
    refitted = (data.train + data.untested_validation).texts
    assert Counter(refitted) == Counter(row.split(",")[0] for row in rows)


def test_windows_of_one_document_are_scored_where_they_overlap_no_training_row():
    document = words(random.Random(0), 2000)
    texts = [" ".join(document[first : first + 30]) for first in range(0, 1970, 3)]
    data = loader_of(texts, [n // 10 % 2 for n in range(len(texts))]).load(DataConfig())
    assert definition.near_copies(texts, data.train.texts) == set(data.unscored.texts)
    assert len(data.validation) > 40


@pytest.mark.parametrize("templates", [2, 5, 30])
@pytest.mark.parametrize("length", [2, 5, 20])
def test_a_template_for_each_class_still_validates_on_every_class(templates, length):
    dice = random.Random(0)
    patterns = [" ".join(words(dice, length)) for _ in range(templates)]
    labels = [n % templates for n in range(20 * templates)]
    texts = [f"{patterns[label]} {n}" for n, label in enumerate(labels)]
    data = loader_of(texts, labels).load(DataConfig())
    assert data.validation.counts == (4,) * templates
    is_said = any("training nearly copies" in note for note in data.notes)
    assert is_said == bool(definition.near_copies(texts, data.train.texts))


def test_a_class_from_one_template_does_not_excuse_the_other_class():
    dice = random.Random(0)
    of_text = {" ".join(text): n for n in range(100) for text in variants(dice, 10, 20, 4)}
    rare = [f"your parcel number {n} is held at customs" for n in range(10)]
    data = loader_of([*of_text, *rare], [0] * len(of_text) + [1] * 10).load(DataConfig())
    trained, scored = ({*map(of_text.get, part.texts)} for part in (data.train, data.validation))
    assert trained & scored == {None} and "includes 2 rows" in data.notes[-1]


def test_a_few_large_families_are_held_out_whole():
    dice = random.Random(0)
    of_text = {" ".join(text): n for n in range(8) for text in variants(dice, 20, 20, 60)}
    loader = loader_of(list(of_text), [n % 2 for n in of_text.values()])
    for fold in range(3):
        data = loader.load(DataConfig(fold=fold))
        trained, scored = (
            {*map(of_text.get, part.texts)} for part in (data.train, data.validation)
        )
        assert scored and not trained & scored


def test_a_few_families_with_many_changes_stay_whole():
    dice, of_text = random.Random(0), {}
    for n in range(20):
        original = words(dice, 20)
        for _ in range(50):
            text = [word if dice.random() > 0.2 else words(dice, 1)[0] for word in original]
            of_text[" ".join(text)] = n
    data = loader_of(list(of_text), [n % 2 for n in of_text.values()]).load(DataConfig())
    trained, scored = ({*map(of_text.get, part.texts)} for part in (data.train, data.validation))
    assert scored and not trained & scored


@pytest.mark.parametrize("field", ["group_column", "time_column"])
def test_a_column_that_cuts_across_families_makes_no_templates_of_them(write, field):
    def load(families):
        rows = [
            f"{' '.join(text)},{n % 2},{2001 + dice.randrange(20)}-01-01"
            for n, family in enumerate(families)
            for text in family
        ]
        source = str(write("\n".join(["text,label,day", *rows])))
        return load_dataset(DataConfig(source=source, **{field: "day"}))

    dice = random.Random(0)
    with pytest.raises(UserError, match="nearly copy"):
        load([variants(dice, 10, 20, 6) for _ in range(100)])
    patterns = [words(dice, 12) for _ in range(12)]
    templates = [[[*pattern, str(n)] for n in range(40)] for pattern in patterns]
    assert "training nearly copies" in load(templates).notes[-1]


def test_evaluate_leaves_out_near_copies_while_the_training_file_is_there(write, capsys):
    def table(texts, name):
        rows = [f"{' '.join(text)},{'ab'[n % 2]}" for n, text in enumerate(texts)]
        return write("\n".join(["text,label", *rows]), name)

    dice = random.Random(0)
    originals = [words(dice, 15) for _ in range(60)]
    changes = {"backend": "numpy", "model.hidden": (), "train.epochs": 1}
    changes["data.source"] = str(table(originals, "train.csv"))
    model = imdb_jax.fit(overrides=changes, quiet=True).model
    near = [[*text[:7], "new", *text[8:]] for text in originals[:10]]
    new = table([*originals[-4:], *near, *(words(dice, 15) for _ in range(20))], "new.csv")
    assert imdb_jax.evaluate(model, new).left_out == 14
    assert imdb_jax.evaluate(model, new, overrides={"data.group_by": "exact"}).left_out == 4
    assert "only copies" not in capsys.readouterr().err
    table(originals[1:], "train.csv")
    assert imdb_jax.evaluate(model, new).left_out == 4
    assert "only copies" in capsys.readouterr().err


@pytest.mark.parametrize("seed", range(5))
def test_a_giant_is_cut_as_by_taking_each_link_in_turn(seed, monkeypatch):
    monkeypatch.setattr(grouping, "_LINKS_AT_ONCE", 150)
    dice = np.random.default_rng(seed)
    sizes, links = dice.integers(1, 5, 300), dice.integers(0, 300, (2, 500))
    expected = np.arange(300)
    for link in links.T:
        is_member = np.isin(expected, expected[link])
        if sizes[is_member].sum() <= 40:
            expected[is_member] = expected[is_member].min()
    assert grouping._parts(sizes, tuple(links), 40).tolist() == expected.tolist()


def test_entangled_texts_are_validated_on_a_fair_sample_with_a_margin():
    """Each text is spliced from two of 1,500 documents, which links nearly all of them."""
    random = np.random.default_rng(0)
    documents = random.integers(20_000, size=(1_500, 24))
    labels = np.arange(6_000) % 2
    sources = 2 * random.integers(750, size=(6_000, 2)) + labels[:, None]
    texts = [" ".join(f"w{word}" for word in documents[own].ravel()) for own in sources]
    loader, scored = Loader(InMemory.of(texts, labels)), []
    for fold in range(2):
        data = loader.load(DataConfig(fold=fold))
        assert not np.isin(sources[data.validation.ids], sources[data.train.ids]).any()
        assert len(data.validation) > 60 and len(data.train) > 4_700
        assert abs(data.validation.labels.mean() - 0.5) < 0.15
        scored.append(set(data.validation.ids))
    assert not scored[0] & scored[1]
