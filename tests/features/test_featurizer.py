import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.naive_bayes import MultinomialNB

from imdb_jax import UserError
from imdb_jax.config.schema import FeatureConfig
from imdb_jax.data.examples import Examples
from imdb_jax.features import batches, cache
from imdb_jax.features.featurizer import fit
from imdb_jax.features.inspection import word_ids

sentences = st.lists(st.sampled_from("abcde"), max_size=8).map(" ".join)
corpora = st.lists(sentences, max_size=10).map(lambda texts: ["a b c", "a b c", *texts])


def fitted(texts, **options):
    labels = np.arange(len(texts), dtype=np.uint8) % 2
    featurizer, rows = fit(texts, labels, FeatureConfig(**options))
    return featurizer, rows.dense(), [featurizer.name(c) for c in range(featurizer.width)]


@given(corpora, corpora, st.integers(1, 4), st.integers(1, 2), st.booleans())
def test_tfidf_of_ngrams_matches_scikit_learn(train, new, ngrams, least, sublinear):
    featurizer, rows, names = fitted(
        train,
        ngrams=ngrams,
        min_documents=least,
        weighting="tfidf",
        sublinear=sublinear,
        normalize=True,
    )
    peer = TfidfVectorizer(
        token_pattern=r"\w", ngram_range=(1, ngrams), min_df=least, sublinear_tf=sublinear
    ).fit(train)
    assert sorted(names) == sorted(peer.vocabulary_)
    order, new = [peer.vocabulary_[name] for name in names], [*new, "a z b"]
    np.testing.assert_allclose(rows, peer.transform(train).toarray()[:, order], atol=1e-6)
    expected = peer.transform(new).toarray()[:, order]
    np.testing.assert_allclose(featurizer.transform(new).dense(), expected, atol=1e-6)


@given(corpora, st.integers(1, 12))
def test_a_limited_vocabulary_keeps_the_most_frequent(train, size):
    _, rows, _ = fitted(train, ngrams=3, vocab_size=size, weighting="count")
    counts = CountVectorizer(token_pattern=r"\w", ngram_range=(1, 3)).fit_transform(train).toarray()
    assert rows.sum(axis=0).tolist() == sorted(counts.sum(axis=0), reverse=True)[:size]


@given(corpora)
def test_naive_bayes_weights_match_scikit_learn(train):
    _, rows, _ = fitted(train, ngrams=2, weighting="naive_bayes")
    _, binary, _ = fitted(train, ngrams=2)
    negative, positive = MultinomialNB().fit(binary, np.arange(len(train)) % 2).feature_log_prob_
    np.testing.assert_allclose(rows, binary * (positive - negative), atol=1e-5)


@given(corpora)
def test_batching_changes_nothing(train):
    options = {"ngrams": 3, "min_documents": 2, "weighting": "naive_bayes", "length": True}
    _, whole, names = fitted(train, **options)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(batches, "_BATCH_CHARACTERS", 4)
        _, batched, batched_names = fitted(train, **options)
    assert names == batched_names
    np.testing.assert_array_equal(whole, batched)


def test_keras_ids_and_text_vectorization_slots():
    train = ["b b b a c", "a c d"]
    keras, rows, _ = fitted(train, tokenizer="keras", vocab_size=6)
    assert word_ids(keras, "B, c a!") == [1, 4, 5, 2]
    assert rows.tolist() == [[0, 1, 1, 0, 1, 1], [0, 1, 1, 0, 0, 1]]
    _, _, names = fitted(train, tokenizer="text_vectorization", vocab_size=4)
    assert names == ["<unknown>", "b", "c", "a"]


def test_longer_terms_can_count_for_less():
    _, rows, names = fitted(["a b c"], ngrams=3, ngram_weight=0.5)
    values = dict(zip(names, rows[0], strict=True))
    assert (values["a"], values["a b"], values["a b c"]) == (1, 0.5, 0.25)


def test_length_is_standardized_on_training_rows():
    featurizer, rows, names = fitted(["a", "é a"], length=True)
    assert names[-1] == "<length>"
    assert rows[:, -1].tolist() == [-1, 1]
    assert featurizer.transform([""]).dense()[0, -1] == pytest.approx(-2.5 / 1.5)


def test_a_supplied_vocabulary(tmp_path):
    path = tmp_path / "words.txt"
    path.write_bytes("\ufeff[UNK]\r\nGreat\r\n\r\nnot good\r\ngreat\r\n".encode())
    _, rows, names = fitted(["not good", "great, not"], vocabulary_file=str(path), ngrams=2)
    assert names == ["great", "not good"]
    assert rows.tolist() == [[0, 1], [1, 0]]
    with pytest.raises(UserError, match=r"features\.ngrams"):
        fitted(["a"], vocabulary_file=str(path))
    with pytest.raises(UserError, match=r"features\.vocab_size"):
        fitted(["a"], vocabulary_file=str(path), ngrams=2, vocab_size=1)


def test_texts_without_words_are_refused():
    with pytest.raises(UserError, match="No word occurs"):
        fitted(["", "?!"])


def test_the_cache_serves_nothing_stale_or_damaged(tmp_path, monkeypatch):
    monkeypatch.setenv("IMDB_JAX_CACHE", str(tmp_path))
    labels, words = np.array([0, 1], np.uint8), tmp_path / "words.txt"

    def rows(texts, **options):
        return (
            cache.fit_cached(Examples(texts, labels), FeatureConfig(**options))[1].dense().tolist()
        )

    assert rows(["a a", "b"]) == [[1, 0], [0, 1]]
    (entry,) = (tmp_path / "features").iterdir()
    whole = entry.read_bytes()
    for damaged in (whole[:-3], whole[:-3] + b"\x07\x07\x07", b""):
        entry.write_bytes(damaged)
        assert rows(["a a", "b"]) == [[1, 0], [0, 1]]
    assert rows(["a", "b b"]) == [[0, 1], [1, 0]]
    assert rows(["a a", "b"], weighting="count") == [[2, 0], [0, 1]]
    for word, expected in (("a", [[1], [0]]), ("b", [[0], [1]])):
        words.write_text(word)
        assert rows(["a a", "b"], vocabulary_file=str(words)) == expected


def test_the_cache_is_bounded_and_optional(tmp_path, monkeypatch):
    monkeypatch.setenv("IMDB_JAX_CACHE", str(tmp_path))
    monkeypatch.setattr(cache, "MOST_BYTES", 1)
    examples = Examples(["a", "b"], np.array([0, 1], np.uint8))
    for size in (1, 2):
        cache.fit_cached(examples, FeatureConfig(vocab_size=size))
    (entry,) = (tmp_path / "features").iterdir()
    monkeypatch.setenv("IMDB_JAX_CACHE", str(entry))  # a file, so nothing can be written under it
    assert cache.fit_cached(examples, FeatureConfig())[0].width == 2
