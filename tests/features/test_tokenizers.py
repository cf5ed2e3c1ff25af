import json
import re
import string
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from imdb_jax.config import fields
from imdb_jax.config.schema import FeatureConfig
from imdb_jax.features.tokenizers import tokenize
from tests.reviews import ROOT

awkward = st.text(
    st.sampled_from("ab Z'’.,<>=\t\n\r\x00\x85é\u0301\u0338İß好_") | st.characters(codec="utf-8")
)
texts = st.lists(awkward, max_size=5)
CONFIGS = [FeatureConfig(), FeatureConfig(punctuation=True), FeatureConfig(tokenizer="characters")]


def tokens(text, **options):
    return tokenize([text], FeatureConfig(**options)).as_lists()[0]


@given(texts)
def test_keras_recipe(texts):
    blanks = str.maketrans(dict.fromkeys("\t\n" + string.punctuation.replace("'", ""), " "))
    expected = [[w for w in text.lower().translate(blanks).split(" ") if w] for text in texts]
    assert tokenize(texts, FeatureConfig(tokenizer="keras")).as_lists() == expected


@given(texts)
def test_text_vectorization_recipe(texts):
    kept = (re.sub(f"[{re.escape(string.punctuation)}]", "", text) for text in texts)
    expected = [[word.decode() for word in text.encode().lower().split()] for text in kept]
    assert tokenize(texts, FeatureConfig(tokenizer="text_vectorization")).as_lists() == expected


@given(texts, st.sampled_from(CONFIGS))
def test_neither_neighbours_nor_normal_form_matter(texts, config):
    alone = [tokenize([unicodedata.normalize("NFD", t)], config).as_lists()[0] for t in texts]
    assert tokenize(texts, config).as_lists() == alone


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Don’t DON'T don´t", ["don't"] * 3),
        ("'quoted' ‘words’", ["quoted", "words"]),
        ("Straße STRASSE", ["strasse"] * 2),
        ("ΟΔΌΣ οδός", ["οδόσ"] * 2),
        ("İyi iyi", ["iyi"] * 2),
        ("ışık IŞIK Işık", ["işik"] * 3),
        ("ｆｉｎｅ ﬁne fi\u00adne", ["fine"] * 3),
        ("फ़िल्म अच्छी है।", ["फ़िल्म", "अच्छी", "है"]),
        ("好电影OK", ["好", "电", "影", "ok"]),
        ("a\u00a0b\x85c—d_e", list("abcde")),
        ("lone \ud800 half", ["lone", "half"]),
    ],
)
def test_any_script(text, expected):
    assert tokens(text) == [unicodedata.normalize("NFKC", word) for word in expected]


def test_punctuation_html_and_characters():
    text = "Fun!<br />3 < 4 &amp; it's 👍"
    expected = ["fun", "!", "3", "<", "4", "&", "it's", "👍"]
    assert tokens(text, punctuation=True, strip_html=True) == expected
    assert tokens(f"a &#{'9' * 5000}; &#98;", strip_html=True) == ["a", "b"]
    assert tokens("Hi, é", tokenizer="characters") == ["h", "i", ",", "▁", "é", "▁"]


@pytest.mark.parametrize("version", ["v1", "v2"])
def test_a_stored_config_keeps_the_dotless_i(version):
    stored = json.loads((ROOT / "tests/formats" / version / "run-numpy/config.json").read_text())
    stored["features"]["tokenizer"] = "unicode"
    features = fields.from_dict(stored).features
    assert tokenize(["kırık KIRIK"], features).as_lists() == [["kırık", "kirik"]]
