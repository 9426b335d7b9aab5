import pytest

from scripts.benchmark.tally import Piece, arrival_times, count_lost

TOKENS = [" one", " two", " three", " four"]


@pytest.mark.parametrize(
    ("texts", "lost"),
    [
        ([" one two", " three four"], 0),
        ([" one", " three four"], 1),
        ([" one two"], 2),
        ([" one two", " two", " three four"], 1),
        ([" one too three four"], 1),
        ([" two", " one", " three four"], 2),
        ([], 4),
    ],
)
def test_the_text_check_counts_each_token_that_went_wrong(texts, lost):
    assert count_lost(TOKENS, [Piece(0, text) for text in texts]) == lost


def test_a_token_has_arrived_once_it_is_whole_and_none_counts_after_a_fault():
    assert arrival_times(TOKENS, [Piece(1, " one tw"), Piece(2, "o three"), Piece(3, " four")]) == [
        1,
        2,
        2,
        3,
    ]
    assert arrival_times(TOKENS, [Piece(1, " one"), Piece(2, " three four")]) == [1]
