"""How a search compares text."""

import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from afterword.core.text.search import plain, snippet, words_of


def matches(text, words):
    return all(word in plain(text) for word in words)


@pytest.mark.parametrize(
    ("query", "text"),
    [
        ("helene", "Hélène"),
        ("lodz", "Łódź"),
        ("soren", "Søren"),
        ("coeur", "Cœur"),
        ("da nang", "Đà Nẵng"),
        ("istanbul isik", "İstanbul Işık"),
        ("αθηνα", "Αθήνα"),
        ("елка", "Ёлка"),
        ("שלום", "שָׁלוֹם"),
        ("احمد", "أَحْمَد"),
    ],
)
def test_accents_are_ignored_on_both_sides(query, text):
    assert matches(text, words_of(query))
    assert matches(query, words_of(text))


@pytest.mark.parametrize(("query", "text"), [("かき", "かぎ"), ("하", "한"), ("कल", "कुल"), ("ปา", "ป่า")])
def test_marks_that_make_another_word_count(query, text):
    assert not matches(text, words_of(query))


@settings(derandomize=True, max_examples=300)
@given(st.text(st.characters(max_codepoint=0x30FF)))
def test_every_spelling_of_a_text_compares_the_same(text):
    assert {plain(unicodedata.normalize(it, text)) for it in ("NFC", "NFD", "NFKC")} == {plain(text)}


@pytest.mark.parametrize("before", ["été ", unicodedata.normalize("NFD", "été "), "Straße ﬁ "])
def test_a_snippet_shows_the_word_as_it_was_written(before):
    text = f"{before * 500}Hélène{' after' * 100}"
    assert snippet(text, ["helene"]).index("Hélène") in (30, 31)
