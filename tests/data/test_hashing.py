import unicodedata

from hypothesis import given
from hypothesis import strategies as st

from imdb_jax.data import hashing

TEXTS = st.lists(st.text("aAb1 \n\0,'’—éÉßｂ好😀", max_size=20), max_size=12)


def plain(text):
    folded = unicodedata.normalize("NFKC", text).casefold()
    return "".join(c for c in folded if c.isalnum() or c == "😀") or ("bare", text)


def runs_of(text, length=3):
    return [run for runs, _ in hashing.word_runs([text], length) for run in runs.tolist()]


@given(texts=TEXTS)
def test_normalized_hashes_are_equal_where_the_letters_are(texts):
    texts += [text.upper().replace(" ", "! ") for text in texts]
    hashes = hashing.normalized(texts).tolist()
    pairs = set(zip(hashes, map(plain, texts), strict=True))
    assert len(pairs) == len(set(hashes)) == len(set(map(plain, texts)))
    assert hashes == [hashing.normalized([text]).item() for text in texts]


def test_normalized_hashes_never_change_between_releases():
    assert hashing.normalized(["A fine, fine café: 好", "\ud800x"]).tolist() == [
        0x99EE2E248C5FBD2,
        0x178631649EA56D8A,
    ]


@given(texts=TEXTS)
def test_runs_stay_within_their_texts(texts):
    found = [[] for _ in texts]
    for runs, numbers in hashing.word_runs(texts, 2):
        for run, number in zip(runs.tolist(), numbers, strict=True):
            found[number].append(run)
    assert found == [runs_of(text, 2) for text in texts]


def test_runs_are_of_words_or_of_chinese_characters():
    assert runs_of("So, I don’t  KNOW why")[1:] == runs_of("i dont know why")
    assert len(set(runs_of("a b c a b d b a c"))) == 7
    assert runs_of("这个很好吃")[2:] == runs_of("很好吃。")
