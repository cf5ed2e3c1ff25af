import unicodedata

from hypothesis import given
from hypothesis import strategies as st

from imdb_jax.data import hashing

TEXTS = st.lists(st.text("aAb1 \n\0,'’—éÉßｂ好😀", max_size=20), max_size=12)


def plain(text):
    folded = unicodedata.normalize("NFKC", text).casefold()
    return "".join(c for c in folded if c.isalnum() or c == "😀") or ("bare", text)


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
