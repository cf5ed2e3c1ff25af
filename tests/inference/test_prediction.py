import csv
import io
import json
import os
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import special

from imdb_jax.errors import UserError
from imdb_jax.inference import streaming
from imdb_jax.inference.output import write_rows
from imdb_jax.inference.prediction import predict
from imdb_jax.inference.streaming import arriving_lines, predict_batches, predict_file
from imdb_jax.scoring import task as task_module
from tests.inference.samples import (
    EXAMPLES,
    HOSTILE,
    as_custom,
    make_model,
    with_classes,
    with_task,
)

MODEL = make_model()


def write_csv(path, rows):
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(rows)
    return path


def read_csv(path, delimiter=","):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.reader(file, delimiter=delimiter))


def test_predictions_follow_the_logits():
    model = as_custom(MODEL, lambda rows: np.log([1 / 9, 1, 3, 9]))
    found = predict(model, iter("abcd"))
    assert [answer.probability for answer in found] == pytest.approx([0.1, 0.5, 0.75, 0.9])
    assert [answer.label for answer in found] == ["neg", "neg", "pos", "pos"]
    assert [answer.uncertain for answer in found] == [False, True, True, False]


def test_a_moved_threshold_decides_the_label_and_widens_the_doubt():
    said = np.array([0.02, 0.03, 0.09, 0.11, 0.79, 0.81])
    model = with_task(as_custom(MODEL, lambda rows: special.logit(said)), threshold=np.log(1 / 9))
    found = predict(model, ["good"] * 6)
    assert [answer.probability for answer in found] == pytest.approx(said)
    assert [answer.label for answer in found] == ["neg"] * 3 + ["pos"] * 3
    assert [answer.uncertain for answer in found] == [False, True, True, True, True, False]


@pytest.mark.parametrize("changes", [{}, {"features.tokenizer": "keras", "features.length": True}])
@pytest.mark.parametrize("shares", [(0.98, 0.02), (0.02, 0.98), (0.05, 0.9, 0.05)])
def test_a_text_with_no_known_term_gets_the_commonest_class(changes, shares):
    unaware = make_model(changes, tuple("abc"[: len(shares)]))
    model = with_task(unaware, shares=shares, **{"threshold": -9.0} if len(shares) == 2 else {})
    *blank, known = predict(model, ["", "zzzq qqqz", "good"], all_probabilities=True)
    for answer in blank:
        assert (answer.label, answer.uncertain) == ("abc"[np.argmax(shares)], True)
        assert list(answer.probabilities.values()) == pytest.approx(shares)
    assert known.probability == pytest.approx(predict(unaware, "good")[0].probability)


def test_a_text_known_only_by_its_subwords_keeps_its_answer_but_is_uncertain():
    model = with_task(make_model({"features.subwords_below": 10_000}), shares=(0.9, 0.1))
    found = predict(as_custom(model, lambda rows: np.full(3, 9.0)), ["good", "goood", "zzzq"])
    assert [answer.label for answer in found] == ["pos", "pos", "neg"]
    assert [answer.uncertain for answer in found] == [False, True, True]


def test_many_classes_give_the_label_and_its_probability(tmp_path, monkeypatch):
    monkeypatch.setattr(task_module, "_CELLS_AT_ONCE", 28)
    model, texts = make_model(label_names=tuple("wxyz")), EXAMPLES.texts
    expected = special.softmax(model.logits(texts), axis=1)
    found = predict(model, texts)
    assert [answer.label for answer in found] == ["wxyz"[n] for n in expected.argmax(axis=1)]
    assert [answer.probability for answer in found] == pytest.approx(expected.max(axis=1), 1e-5)
    assert [answer.uncertain for answer in found] == list(expected.max(axis=1) <= 0.8)
    predict_batches(model, [texts], tmp_path / "out.csv", all_probabilities=True)
    header, *rows = read_csv(tmp_path / "out.csv")
    assert header[4:] == [f"probability_of_{name}" for name in "wxyz"]
    assert np.array([row[4:] for row in rows], float) == pytest.approx(expected, abs=1e-6)


def test_memory_does_not_grow_with_rows_times_classes():
    model, texts = make_model(label_names=with_classes(1_000)[0]), EXAMPLES.texts * 250
    tracemalloc.start()
    predict(model, texts)
    model.outcomes(model.featurizer.transform(texts), np.zeros(len(texts), int))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < len(texts) * 1_000 * 4 / 2  # half of what the logits alone would take


def test_a_bare_string_is_one_text():
    assert predict(MODEL, "good film") == predict(MODEL, np.array(["good film"]))
    assert predict(MODEL, []) == []


@pytest.mark.parametrize(
    "texts", [["a", None], [float("nan")], None, b"a", {"text": "a"}, np.array([["a"]]), Path("a")]
)
def test_what_is_not_text_is_refused(texts):
    with pytest.raises(UserError, match="string"):
        predict(MODEL, texts)


@pytest.mark.parametrize("name", ["out.csv", "out.tsv", "out.jsonl", "out"])
def test_each_row_comes_back_in_order(tmp_path, monkeypatch, name):
    monkeypatch.setattr(streaming, "_BATCH_ROWS", 7)
    texts = [*EXAMPLES.texts, "", 'two\nlines, "quoted"\tand a tab', HOSTILE]
    rows = [[f"{number:03}", text] for number, text in enumerate(texts)]
    output = tmp_path / name
    predict_file(MODEL, write_csv(tmp_path / "in.csv", [["id", "review"], *rows]), output)
    if name.endswith("jsonl"):
        records = [json.loads(line) for line in output.read_bytes().splitlines()]
        header, found = list(records[0]), [list(record.values()) for record in records]
    else:
        header, *found = read_csv(output, "\t" if name.endswith("tsv") else ",")
    assert header == ["id", "review", "prediction", "probability", "uncertain"]
    assert [row[:2] for row in found] == rows
    for row, expected in zip(found, predict(MODEL, texts), strict=True):
        assert (row[2], str(row[4])) == (expected.label, str(expected.uncertain))
        assert float(row[3]) == pytest.approx(expected.probability, abs=1e-6)


def test_predicting_on_predictions_loses_no_column(tmp_path):
    predict_batches(MODEL, [EXAMPLES.texts], tmp_path / "once.csv")
    predict_file(MODEL, tmp_path / "once.csv", tmp_path / "twice.csv")
    once, twice = read_csv(tmp_path / "once.csv"), read_csv(tmp_path / "twice.csv")
    assert [row[:4] for row in twice] == once
    assert twice[0][4:] == ["prediction_2", "probability_2", "uncertain_2"]


@given(st.lists(st.lists(st.text('a ,"\t\r\n好'), min_size=2, max_size=2), max_size=4))
def test_the_csv_module_reads_back_what_was_written(tmp_path_factory, rows):
    for name, delimiter in (("cells.csv", ","), ("cells.tsv", "\t")):
        path = tmp_path_factory.getbasetemp() / name
        write_rows(path, ["x", "y"], [rows])
        assert read_csv(path, delimiter) == [["x", "y"], *rows]


def test_formulas_and_escapes_stay_text(tmp_path, capsys):
    write_rows(tmp_path / "out.csv", ["=head"], [[["=1+1"], ["-1"], ["a\r=1"], ["\udcff"]]])
    assert read_csv(tmp_path / "out.csv") == [["'=head"], ["'=1+1"], ["-1"], ["a\r=1"], ["\\udcff"]]
    predict_batches(MODEL, [[HOSTILE, "=1\r"]])
    printed = capsys.readouterr().out
    assert printed.replace("\n", "").isprintable()
    assert "'=1" in printed


def test_the_training_column_is_used_only_where_it_exists(tmp_path):
    model, output = make_model({"data.text_column": "summary"}), tmp_path / "out.csv"
    good, bad = (answer.probability for answer in predict(model, ["very good", "not a film"]))
    for header, overrides, expected in [
        (["summary", "text"], {}, good),
        (["other", "text"], {}, bad),
        (["summary", "text"], {"data.text_column": "text"}, bad),
    ]:
        source = write_csv(tmp_path / "in.csv", [header, ["very good", "not a film"]])
        predict_file(model, source, output, overrides=overrides)
        assert float(read_csv(output)[1][3]) == pytest.approx(expected, abs=1e-6)


def test_the_input_is_never_overwritten(tmp_path):
    source = write_csv(tmp_path / "in.csv", [["text"], ["good film"]])
    (tmp_path / "link.csv").hardlink_to(source)
    for given_input, output in [(source, source), (source, "link.csv"), (tmp_path, "new.csv")]:
        with pytest.raises(UserError, match="change the input"):
            predict_file(MODEL, given_input, tmp_path / output)
    assert read_csv(source) == [["text"], ["good film"]]


def test_a_failure_leaves_the_old_output(tmp_path):
    def batches():
        yield ["good"]
        raise KeyboardInterrupt

    (tmp_path / "out.csv").write_text("old")
    with pytest.raises(KeyboardInterrupt):
        predict_batches(MODEL, batches(), tmp_path / "out.csv")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize(("name", "message"), [("out.xlsx", "Use .csv"), ("", "folder")])
def test_outputs_that_cannot_hold_csv_are_refused(tmp_path, name, message):
    with pytest.raises(UserError, match=message):
        predict_batches(MODEL, [["good"]], tmp_path / name)


def test_a_line_is_answered_before_the_next_arrives(capsys):
    reading, writing = os.pipe()
    with os.fdopen(reading, "rb") as pipe, os.fdopen(writing, "wb", buffering=0) as sender:

        def batches():
            sender.write(b"good\nunfin")
            yield next(arriving_lines(pipe))
            assert capsys.readouterr().out.splitlines()[1].startswith("good,")

        predict_batches(MODEL, batches())


@given(st.text("a \n好\u2028"), st.integers(1, 5), st.sampled_from(["\n", "\r\n"]))
def test_lines_do_not_depend_on_how_bytes_arrive(text, size, ending):
    class Trickle(io.BytesIO):
        def read1(self, _):
            return self.read(size)

    batches = arriving_lines(Trickle(text.replace("\n", ending).encode("utf-8-sig")))
    expected = [line.removesuffix("\n") for line in io.StringIO(text)]
    assert [line for batch in batches for line in batch] == expected


def test_a_pipe_in_another_encoding_is_refused():
    with pytest.raises(UserError, match="not UTF-8"):
        list(arriving_lines(io.BytesIO("déjà vu\n".encode("latin-1"))))
