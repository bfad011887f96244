import pytest

from bot.text.passages import Page, sentences_of, split


@pytest.mark.parametrize(
    "belongs_together",
    [
        "**Can I carry leave over?**\n\nYes, five days of it.",
        "Overtime on a holiday is paid at no less than\nthree times the usual rate.",
        "按照不低于劳动合\n\n同规定的工资标准的三倍支付。",
    ],
)
def test_no_passage_ends_after_a_question_or_in_a_wrapped_sentence(belongs_together):
    for filler in range(25, 35):
        text = f"{'This is filler. ' * filler}\n\n{belongs_together}\n\n{'So is this one. ' * 20}"
        assert any(belongs_together in passage.text for passage in split([Page(None, text)]))


def test_a_sentence_may_end_in_a_number_and_go_on_over_a_line():
    text = "It is up to 30. Ask at least two\nweeks ahead. It is 1.5 days.\n1. First"
    assert sentences_of(text) == [
        "It is up to 30.",
        "Ask at least two weeks ahead.",
        "It is 1.5 days.",
        "1. First",
    ]
