import unicodedata

from hypothesis import given, settings
from hypothesis import strategies as st

from wakeline.rules.records import encode
from wakeline.store.search_words import SearchWords

TEXTS = st.lists(
    st.sampled_from(
        [*'anNsSßẞéÉİ\u0131iЁёΣς\u03c3가→😀"\\/\n\t\x01 ', "e\u0301", "\n\u0303", "\u0303", "\u1100\u1161"]
    ),
    max_size=12,
).map("".join)


def caseless(text):
    return unicodedata.normalize("NFC", text.casefold().replace("i\u0307", "i"))


@settings(derandomize=True, max_examples=500)
@given(TEXTS, TEXTS, TEXTS, st.booleans())
def test_a_search_agrees_with_unicodes_rules_and_rules_out_no_record_that_matches(before, asked, after, is_there):
    text = before + asked.swapcase() * is_there + after
    words = SearchWords(asked)
    expected = all(caseless(word) in caseless(text) for word in asked.split())
    assert words.are_in(text) == expected
    assert words.may_be_in(encode([1, text])) or not expected
