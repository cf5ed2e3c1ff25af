import pytest

from imdb_jax.features.markup import strip_html

PROSE = [
    "price<value so it is flimsy and size>box",
    "if a<b and c>d",
    "when x<a or y=3 then z>2",
    "i<p = 4 and q>2",
    "a vector<int> of <unknown> size <sigh>",
    "Ann <ann@example.org> at <http://example.org/a>",
    "<I did not like it>",
    "3 < 4 > 2 <3",
]
TAGS = [
    *("<br>", "<BR/>", "<br />", "<p >", "</p>", "</spoiler>", "<o:p>", "<pause/>", "<td nowrap>"),
    *("<font color=red size=2>", '<a\nhref = "x y">', "<img src='a.png' alt />", "<div data-v-7f>"),
    '<my-card title="A film">',
]


@pytest.mark.parametrize("text", PROSE)
def test_prose_between_angle_brackets_stays(text):
    assert strip_html(text) == text


@pytest.mark.parametrize("tag", TAGS)
def test_tags_go(tag):
    assert strip_html(f"a{tag}b") == "a b"


def test_the_rule_of_format_1_takes_anything_for_a_tag():
    assert strip_html(PROSE[0], "any") == "price box"
