"""Text comes back as typed, in every encoding that is found or named."""

import chardet
import pytest

from imdb_jax.errors import UserError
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
        ("cp1253", "Πολύ καλή ταινία, την προτείνω", "Πολύ βαρετή, χάσιμο χρόνου"),
        ("cp1254", "Çok güzel bir film, bayıldım", "Sıkıcıydı, hiç beğenmedim, boş iş"),
        ("cp1255", "סרט מצוין, ממליץ לכולם", "משעמם מאוד, בזבוז של זמן"),
        ("cp1256", "فيلم رائع أنصح الجميع بمشاهدته", "ممل جدا ومضيعة للوقت"),
        ("cp1257", "Labai geras filmas, žiūrėčiau dar kartą", "Nuobodų filmą išjungiau"),
        ("cp874", "หนังสนุกมาก แนะนำให้ทุกคนดู", "น่าเบื่อมาก เสียเวลา"),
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


@pytest.mark.parametrize("fields", [{}, {"encoding": "utf-8"}])
@pytest.mark.parametrize("bad_row", [0, 1500])
def test_one_bad_byte_in_utf8_is_an_error_with_its_line(write, fields, bad_row):
    lines = [f"déjà vu number {n},{n % 2}\n".encode() for n in range(1600)]
    lines[bad_row] = "café,1\n".encode("latin-1")
    with pytest.raises(UserError, match=rf"is not utf-8.*1 line: {bad_row + 2}\b"):
        labelled(write(b"text,label\n" + b"".join(lines)), **fields)


def test_the_short_texts_of_a_folder_are_judged_together(write, tmp_path, monkeypatch):
    said = ["très bien", "à voir", "crème", "déçu", "où ça", "£5", "naïve", "mañana", "tête", "ok"]
    for number, text in enumerate(said):
        write(text.encode("cp1252"), f"{number % 2}/{number}.txt")
    calls, detect = [], chardet.detect
    monkeypatch.setattr(chardet, "detect", lambda *a, **k: calls.append(a) or detect(*a, **k))
    assert sorted(text for text, _ in labelled(tmp_path)) == sorted(said)
    assert len(calls) == 1


@pytest.mark.parametrize(
    ("content", "cause"),
    [(bytes(range(256)), "is binary"), ("déjà\nvu é".encode() + b"\xe9", "is not utf-8.*line: 2")],
)
def test_a_damaged_file_in_a_folder_is_named(write, tmp_path, content, cause):
    write("fine", "0/a.txt"), write(content, "1/b.txt")
    with pytest.raises(UserError, match=rf"b\.txt {cause}"):
        labelled(tmp_path)
