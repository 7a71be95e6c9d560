import inspect
import pickle
from dataclasses import dataclass

import pytest

from vitrail import InputError, KeywordError
from vitrail.core.arguments import check_choice, checked_keywords


@checked_keywords
@dataclass(frozen=True)
class Brush:
    width: int = 1

    @checked_keywords
    def strokes(self, *, count=2):
        yield from [self.width] * count


def test_right_keywords_pass_and_the_signature_stays():
    assert list(pickle.loads(pickle.dumps(Brush(width=3))).strokes(count=1)) == [3]
    assert list(inspect.signature(Brush).parameters) == ["width"]


def test_a_wrong_keyword_is_our_error_and_a_type_error():
    with pytest.raises(
        KeywordError, match=r"Brush takes no keyword 'widht'\. Did you mean 'width'"
    ) as caught:
        Brush(widht=3)
    assert isinstance(caught.value, TypeError)
    assert isinstance(caught.value, InputError)


def test_a_generator_refuses_when_it_is_called():
    with pytest.raises(KeywordError, match=r"'size'\. It takes: count$"):
        Brush().strokes(size=3)


@pytest.mark.parametrize("value", ["slow", None, ["exact"]])
def test_a_wrong_choice_lists_the_right_ones(value):
    check_choice("method", "exact", {"greedy": 1, "exact": 2})
    with pytest.raises(InputError, match=r"method is .* greedy, exact"):
        check_choice("method", value, {"greedy": 1, "exact": 2})
