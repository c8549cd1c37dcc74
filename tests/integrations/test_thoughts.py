import pytest

from chopchop import Constraint, Vocabulary
from chopchop.integrations.thoughts import ThoughtTags
from tests.integrations.installs import small_tokenizer


@pytest.mark.parametrize("is_special", [False, True])
def test_a_thought_may_come_first_unless_the_prompt_has_closed_it(is_special):
    tokenizer, digits = small_tokenizer(), Constraint.from_regex("[0-9]+")
    assert ThoughtTags(tokenizer, Vocabulary.of(tokenizer)).allowed(digits, [9])[0] is digits
    tokenizer.add_tokens(["<think>", "</think>"], special_tokens=is_special)
    tags = ThoughtTags(tokenizer, Vocabulary.of(tokenizer))

    def takes(prompt, reply):
        constraint, vocabulary = tags.allowed(digits, tokenizer.encode(prompt))
        matcher = constraint.matcher(vocabulary, 20)
        for token in tokenizer.encode(reply):
            if not matcher.allows(token):
                return False
            matcher.advance(token)
        return matcher.is_complete

    replies = ["1", "Hm</think>1", "<think>Hm</think>1", "Hm</think>\n1"]
    assert [takes("Hi<think>\n", reply) for reply in replies[:2] + replies[3:]] == [
        False,
        True,
        False,
    ]
    assert [takes("Hi", reply) for reply in replies] == [True, False, True, False]
    assert [takes("<think></think>\n\n", reply) for reply in replies] == [True, False, False, False]
