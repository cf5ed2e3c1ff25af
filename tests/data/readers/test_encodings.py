"""Text comes back as typed, in every encoding that is found or named."""

import pytest

from tests.data.readers.samples import CLEAN, ROWS, as_csv, labelled, notes


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16"])
def test_the_first_accent_may_come_late(write, encoding):
    rows = [("plain " * 2000 + "words", 0)] * 100 + [("naïve café", 1)]
    assert labelled(write(as_csv(rows).encode(encoding))) == rows


@pytest.mark.parametrize("text", ["café", "Größe süß", "“good” – ok"])
def test_short_windows_files(write, text):
    rows = [(text, 1), ("bad", 0)]
    assert labelled(write(as_csv(rows).encode("cp1252"))) == rows


@pytest.mark.parametrize("encoding", ["koi8-r", "utf-16-le"])
def test_other_encodings_must_be_named(write, encoding):
    rows = [("Отличный фильм, всем советую", 1), ("Очень скучно и долго", 0)]
    path = write(as_csv(rows).encode(encoding))
    assert labelled(path, encoding=encoding) == rows


@pytest.mark.parametrize(
    ("encoding", "good", "bad"),
    [
        ("cp1250", "Świetny film, gorąco polecam każdemu", "Słaby, szkoda czasu i pieniędzy"),
        ("cp1251", "Отличный фильм, всем советую", "Очень скучно и долго"),
        ("cp1252", "Très bon film, à voir cet été", "Ça ne vaut pas la peine, c'était nul"),
        ("gb18030", "这部电影非常好看，推荐给大家", "太无聊了，浪费时间"),
        ("big5", "這部電影非常好看，推薦給大家", "太無聊了，浪費時間"),
        ("cp932", "とても面白い映画でした", "つまらなくて時間の無駄でした"),
        ("cp949", "정말 재미있는 영화였습니다", "너무 지루하고 시간 낭비였다"),
    ],
)
def test_regional_encodings_are_found(write, encoding, good, bad):
    rows = [(good, 1), (bad, 0)] * 3
    assert labelled(write(as_csv(rows).encode(encoding))) == rows


@pytest.mark.parametrize("text", ["xa好x", "iPhone很好用", "a\x85b\x96c", "itâ€™s", "ÉÉ £5 ½"])
def test_valid_utf8_is_never_read_as_anything_else(write, text):
    rows = [(text, 1), ("bad", 0)]
    assert labelled(write(as_csv(rows))) == rows


def test_the_choice_of_windows_1252_is_told_once(write, tmp_path):
    for number, (text, label) in enumerate(ROWS):
        write(text.encode("cp1252"), f"folder/{label}/{number}.txt")
    for path in (tmp_path / "folder", write(CLEAN.encode("cp1252"))):
        assert notes(path).count("If cp1252 is wrong") == 1
        assert "is wrong" not in notes(path, encoding="cp1252")
