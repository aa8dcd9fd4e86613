"""Parse filters such as `year >= 2024 and region in ('A', 'B')`. Nothing in them is ever run."""

import re
from collections.abc import Callable, Collection
from typing import NoReturn

from lossgauge.errors import UsageError
from lossgauge.sources.filters.comparison import Comparison, Value
from lossgauge.sources.filters.conditions import (
    Combination,
    Condition,
    Flag,
    Like,
    NullTest,
    TruthTest,
)
from lossgauge.sources.selection import Filter
from lossgauge.sources.values.hive import key_value

_TOKEN = re.compile(
    r"""'(?:[^']|'')*'|"(?:[^"]|"")*"|`(?:[^`]|``)*`"""  # A doubled quote stands for itself.
    r"""|[=!<>]+|&&?|\|\|?|[^\s'"`‘’“”=!<>&|()\[\],;]+|\S"""  # noqa: RUF001
)
_WORD = re.compile(r"""[^'"`‘’“”=!<>&|()\[\],;]+""")  # noqa: RUF001
_QUOTES = "'\"`"
_AND, _OR = ("and", "&", "&&"), ("or", "|", "||")
_OPERATORS = {"=": "==", "<>": "!=", **{same: same for same in ("==", "!=", "<", "<=", ">", ">=")}}
_WORD_OPERATORS = ("between", "like", "ilike")
_KEYWORDS = {"not", "is", "and", "or", *_WORD_OPERATORS}
_BRACKETS = {"(": ")", "[": "]"}
_DEEPEST = 50


def parse(
    text: str, column_names: Callable[[], Collection[str]], hive_keys: Collection[str]
) -> list[Filter]:
    """The conditions in `text` that must all hold.

    `column_names` is asked only where a word such as `not` may be part of a name.
    """
    parser = _Parser(text, column_names, hive_keys)
    condition = parser.either()
    if parser.peek():
        parser.fail("'and', 'or' or the end")
    if isinstance(condition, Combination) and condition.word == "and":
        return list(condition.members)
    return [condition]


class _Parser:
    def __init__(
        self, text: str, column_names: Callable[[], Collection[str]], hive_keys: Collection[str]
    ) -> None:
        self._text, self._column_names, self._hive_keys = text, column_names, hive_keys
        self._tokens = list(_TOKEN.finditer(text))
        self._next = 0
        self._depth = 0

    def peek(self, ahead: int = 0) -> str:
        position = self._next + ahead
        return self._tokens[position][0].lower() if position < len(self._tokens) else ""

    def fail(self, expected: str) -> NoReturn:
        rest = repr(self._text[self._tokens[self._next].start() :]) if self.peek() else "the end"
        raise UsageError(
            f"Cannot read the filter {self._text!r}: expected {expected} at {rest}. Filters look "
            "like year >= 2024, region = 'North', region in ('A', 'B') or premium is not null."
        )

    def either(self) -> Condition:
        return self._chain(_OR, lambda: self._chain(_AND, self._condition))

    def _chain(self, words: tuple[str, ...], member: Callable[[], Condition]) -> Condition:
        members = [member()]
        while self._accept(*words):
            members.append(member())
        return Combination(words[0], tuple(members)) if len(members) > 1 else members[0]

    def _condition(self) -> Condition:
        if self._depth == _DEEPEST:
            self.fail("fewer brackets")
        self._depth += 1
        if column := self._name_with_keywords():
            condition = self._test(column)
        elif self._accept("not"):
            condition = self._condition().negated()
        elif self._accept("("):
            condition = self._bracketed()
        else:
            condition = self._test(self._phrase("a column", self._at_end_of_name).text)
        self._depth -= 1
        return condition

    def _bracketed(self) -> Condition:
        inner = self.either()
        self._expect(")")
        if not self._accept("is"):
            return inner
        wants_true = not self._accept("not")
        self._expect("true")
        return TruthTest((inner,), wants_true)

    def _test(self, column: str) -> Condition:
        if self.peek() in ("", ")", *_AND, *_OR):
            return Flag(column)
        if operator := self._accept(*_OPERATORS):
            return self._comparison(column, _OPERATORS[operator], [self._value()])
        has_is, has_not = self._accept("is"), self._accept("not")
        condition = self._is_test(column) if has_is else self._word_test(column)
        return condition.negated() if has_not else condition

    def _is_test(self, column: str) -> Condition:
        word = self._expect("null", "true", "false")
        if word == "null":
            return NullTest(column, wants_null=True)
        flag = Flag(column)
        return TruthTest((flag if word == "true" else flag.negated(),), wants_true=True)

    def _word_test(self, column: str) -> Condition:
        word = self._accept("in", *_WORD_OPERATORS) or self.fail("a comparison")
        if word == "between":
            low = Comparison(column, ">=", (self._value(),))
            self._expect("and")
            return Combination("and", (low, Comparison(column, "<=", (self._value(),))))
        if word != "in":
            return Like(column, word, self._value())
        closing = _BRACKETS[self._expect(*_BRACKETS)]
        values = [self._value()]
        while self._accept(",") and self.peek() != closing:
            values.append(self._value())
        self._expect(closing)
        return self._comparison(column, "==", values)

    def _comparison(self, column: str, operator: str, values: list[Value]) -> Comparison:
        if column in self._hive_keys and operator in ("==", "!="):
            # The folder k=2.0 holds the key 2, and k = '2.0' is to find it.
            texts = [key_value(value.text) or value.text for value in values if value.quoted]
            values = list(dict.fromkeys([*values, *(Value(text, quoted=True) for text in texts)]))
        return Comparison(column, operator, tuple(values))

    def _name_with_keywords(self) -> str | None:
        """The longest name of a column, such as `wear and tear`, that holds the grammar's words."""
        words = 0
        while _WORD.fullmatch(self.peek(words)):
            words += 1
        for count in range(words, 0, -1):
            if _KEYWORDS.isdisjoint(map(self.peek, range(count))):
                break
            name = self._words(self._next, self._next + count)
            if name in self._hive_keys or name in self._column_names():
                self._next += count
                return name
        return None

    def _at_end_of_name(self) -> bool:
        """Names such as `time in force` and `is active` hold these words but go on."""
        word, following = self.peek(), self.peek(1)
        return (
            word in (*_WORD_OPERATORS, *_AND, *_OR)
            or (word == "is" and following in ("null", "not", "true", "false"))
            or (word == "not" and following in ("in", *_WORD_OPERATORS))
            or (word == "in" and following in _BRACKETS)
        )

    def _value(self) -> Value:
        if self.peek() == "null":
            self.fail("a value (to find missing values, write 'is null')")
        if self.peek() in ("date", "timestamp") and self.peek(1).startswith("'"):
            self._next += 1
            return self._value()._replace(quoted=False)
        return self._phrase("a value", lambda: self.peek() in (*_AND, *_OR))

    def _phrase(self, expected: str, at_end: Callable[[], bool]) -> Value:
        """Text in quotes, or words with the spaces between them."""
        first = self._next
        if len(token := self.peek()) > 1 and (quote := token[0]) in _QUOTES:
            self._next += 1
            return Value(self._tokens[first][0][1:-1].replace(quote * 2, quote), quoted=True)
        while _WORD.fullmatch(self.peek()) and not at_end():
            self._next += 1
        if self._next == first:
            self.fail(expected)
        return Value(self._words(first, self._next), quoted=False)

    def _words(self, first: int, stop: int) -> str:
        return self._text[self._tokens[first].start() : self._tokens[stop - 1].end()]

    def _accept(self, *tokens: str) -> str:
        if (token := self.peek()) not in tokens:
            return ""
        self._next += 1
        return token

    def _expect(self, *tokens: str) -> str:
        return self._accept(*tokens) or self.fail(repr(tokens[0]))
