"""A check's detail shows where two texts differ."""

import pytest

from silo_core import check_equal, check_unchanged

LONG = "word " * 60
PAIRS = [
    (LONG + "left", LONG + "right", 'word left"', 'word right"'),
    (LONG + "left" + LONG, LONG + "right" + LONG, "left", "right"),
    ("a\u00a0b", "a b", r'"a\u00a0b"', '"a b"'),
    ("é\u200b", "é", r'"é\u200b"', '"é"'),
    ("p\u0430y", "pay", r'"p\u0430y"', '"pay"'),
    ("e\u0301", "é", r'"e\u0301"', r'"\u00e9"'),
    ("it\u2019s", "it's", r"it\u2019s", "it's"),
    ("1\u20132", "1-2", r"1\u20132", "1-2"),
    ("\u2764\ufe0f", "\u2764", r"\ufe0f", '"\u2764"'),
    ("a\u200b" + LONG, "a" + LONG, r"a\u200bword", "aword"),
    (LONG + "a\u00a0b", LONG + "a b", r"a\u00a0b", "a b"),
]
SHAPES = [lambda text: text, lambda text: ["x", text], lambda text: {"k": text}, lambda text: [{"k": text}]]


@pytest.mark.parametrize(("got", "wanted", "shown_got", "shown_wanted"), PAIRS, ids=range(len(PAIRS)))
def test_the_difference_is_visible(got, wanted, shown_got, shown_wanted):
    details = [check_equal("c", shape(got), shape(wanted)).detail for shape in (*SHAPES, lambda text: {text: 1})]
    details += [check_unchanged("c", {"v": shape(got)}, {"v": shape(wanted)}).detail for shape in SHAPES]
    assert [detail for detail in details if shown_got not in detail or shown_wanted not in detail] == []


@pytest.mark.parametrize(("got", "wanted"), [("café", "cafe"), ("東京", "大阪"), ("да", "нет"), ("é", "é")])
def test_a_plain_difference_is_shown_as_it_is(got, wanted):
    assert check_equal("c", got, wanted).detail == f'expected "{wanted}", got "{got}"'


def test_long_texts_that_differ_early_are_shown_from_their_start():
    assert check_equal("c", "a" + LONG, "b" + LONG).detail == f'expected "b{LONG[:117]}…, got "a{LONG[:117]}…'


def test_no_part_of_a_long_api_key_is_shown(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", key := "sk-" + "x" * 160)
    assert check_equal("c", key, "").detail == 'expected "", got "[API key]"'
