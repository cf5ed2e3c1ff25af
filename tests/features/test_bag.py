import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_union

from imdb_jax import UserError
from imdb_jax.config.schema import FeatureConfig
from imdb_jax.data import batches
from imdb_jax.features.bag import BagOfTerms, fit
from imdb_jax.features.inspection import word_ids
from imdb_jax.features.key_table import KeyTable

TFIDF = {"weighting": "tfidf", "normalize": True}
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
    options |= {"subwords_below": 1000, "normalize": True}
    _, whole, names = fitted(train, **options)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(batches, "BATCH_ITEMS", 1)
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


@given(st.lists(st.text("abc ", max_size=12), max_size=6), st.text("abcd ", max_size=12))
def test_words_and_subwords_are_two_blocks_as_in_scikit_learn(train, new):
    train = ["a abc", *train]
    featurizer, rows, names = fitted(train, subwords_below=1000, ngrams=2, **TFIDF)

    def runs(text):
        marked = [f"▁{word}▁" for word in text.split()]
        return [
            f"[{w[i : i + n]}]" for w in marked for n in (3, 4, 5) for i in range(len(w) - n + 1)
        ]

    words = TfidfVectorizer(token_pattern=r"\w+", ngram_range=(1, 2))
    peer = make_union(words, TfidfVectorizer(analyzer=runs), verbose_feature_names_out=False)
    peer_names = peer.fit(train).get_feature_names_out().tolist()
    assert sorted(names) == sorted(peer_names)
    expected = peer.transform([*train, new]).toarray()[:, [peer_names.index(n) for n in names]]
    stored = BagOfTerms.from_arrays(featurizer.config, featurizer.to_arrays())
    np.testing.assert_allclose([*rows, *stored.transform([new]).dense()], expected, atol=1e-6)


def test_subwords_need_small_data_and_fit_in_the_vocabulary_size():
    train = ["one two three", "two three four"] * 4
    assert fitted(train, subwords_below=24)[2] == ["two", "three", "one", "four"]
    assert fitted(train, subwords_below=25, vocab_size=4)[2] == [
        "two",
        "three",
        "[▁two▁]",
        "[▁two]",
    ]
    assert fitted(["x" * 30, "y"], subwords_below=25)[2] == ["y", "x" * 30]


def test_naive_bayes_sets_each_of_many_classes_against_the_rest():
    texts, labels = ["a x", "a b x", "b x", "c x", "c c d x"], np.array([0, 0, 1, 2, 2], np.uint8)
    binary = fit(texts, labels, FeatureConfig())[1].dense()
    ratios = [
        np.diff(MultinomialNB().fit(binary, labels == c).feature_log_prob_, axis=0)[0]
        * binary[labels == c].any(axis=0)
        for c in range(3)
    ]
    featurizer, _ = fit(texts, labels, FeatureConfig(weighting="naive_bayes"))
    np.testing.assert_allclose(featurizer.scales, np.abs(ratios).max(axis=0), atol=1e-6)
    assert featurizer.name(featurizer.scales.argmin()) == "x"


def test_tfidf_bayes_smooths_each_class_by_its_share():
    texts, labels = ["a x", "b x", "b x", "b c x"], np.array([1, 0, 0, 0], np.uint8)
    featurizer, _ = fit(texts, labels, FeatureConfig(weighting="tfidf_bayes"))
    peer = TfidfVectorizer(token_pattern=r"\w").fit(texts)  # a, b, c, x
    inside, outside = np.array([1, 0, 0, 1]) + 1, np.array([0, 3, 1, 3]) + 3
    ratios = np.log(inside / inside.sum() / (outside / outside.sum()))
    order = [peer.vocabulary_[word] for word in featurizer.vocabulary.words]
    np.testing.assert_allclose(featurizer.scales, (peer.idf_ * abs(ratios) ** 0.5)[order], 1e-6)


@given(st.sets(st.integers(0, 2**64 - 1) | st.integers(0, 50)), st.lists(st.integers(0, 50)))
def test_the_key_table_agrees_with_a_dictionary(keys, others):
    values, asked = {key: i for i, key in enumerate(keys)}, [*keys, *others]
    table = KeyTable(np.array(list(keys), np.uint64), np.arange(len(keys)))
    assert table.get(np.array(asked, np.uint64)).tolist() == [values.get(k, -1) for k in asked]
