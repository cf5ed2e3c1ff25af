"""Removes HTML from a text, and leaves other uses of `<` and `>` alone."""

import html
import re

_ELEMENTS = """
    a abbr acronym address area article aside audio b base bdi bdo big blockquote body br button
    canvas caption center cite code col colgroup dd del details dfn dialog div dl dt em embed
    fieldset figcaption figure font footer form frame frameset h1 h2 h3 h4 h5 h6 head header hr html
    i iframe img input ins kbd label legend li link main map mark marquee menu meta nav nobr
    noscript object ol optgroup option p param picture pre q rp rt ruby s samp script section select
    small source span strike strong style sub summary sup svg table tbody td template textarea tfoot
    th thead time title tr track tt u ul var video wbr o:p
""".split()  # noqa: SIM905
_FLAGS = """
    allowfullscreen async autofocus autoplay border checked controls defer disabled hidden itemscope
    loop multiple muted noshade novalidate nowrap open readonly required selected
""".split()  # noqa: SIM905

_BRACKETED = re.compile(r"</?[a-zA-Z][^<>]*>")
_NAMED = re.compile(r"<(/?)([\w:.-]++)(?:\s++(.*?))?(/?)>", re.DOTALL)
_ATTRIBUTE = re.compile(r"""([\w:.-]++)(?:(=)|\s*+=\s*+(?=["']))?(["'])?""")
_ENDLESS_REFERENCE = re.compile(r"&#[0-9]{640,};?")  # Python may refuse so long a number


def strip_html(text: str, tags: str = "known") -> str:
    """Blanks tags and decodes entities. With `tags="any"`, all from `<x` to `>` is a tag.

    >>> strip_html("<p class=a>if a<b and c>d</p>")
    ' if a<b and c>d '
    """
    if "&#" in text:
        text = _ENDLESS_REFERENCE.sub(" ", text)
    if "<" in text:
        text = _BRACKETED.sub(" ", text) if tags == "any" else _blank_known_tags(text)
    return html.unescape(text)


def _blank_known_tags(text: str) -> str:
    text = text.replace("<br />", " ")  # nearly all the tags in reviews, and much faster so
    return _BRACKETED.sub(lambda match: " " if _is_tag(match[0].lower()) else match[0], text)


def _is_tag(bracketed: str) -> bool:
    """Judges by the name and the first attribute: prose has a bare word there."""
    parts = _NAMED.fullmatch(bracketed)
    if not parts:
        return False
    closing, name, attributes, empty = parts.groups()
    if not attributes:
        return bool(closing or empty) or name in _ELEMENTS
    first = _ATTRIBUTE.match(attributes)
    if not first:
        return False
    attribute, equals, quote = first.groups()
    has_no_value = attribute in _FLAGS or attribute.startswith(("data-", "aria-"))
    return bool(quote) or (name in _ELEMENTS and bool(equals or has_no_value))
