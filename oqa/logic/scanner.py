"""The tokens of the query language."""

import re
from typing import NoReturn

from oqa.kbs.errors import OqaError
from oqa.logic.model import Variable

# Unquoted keywords may hold a pair of brackets, as in `Heat (film)`.
KEYWORDS_IN_PATTERN = re.compile(r'(?![?^<"`]|\$[^\W\d])(?:[^,|(){}]|\([^,|(){}]*\))+')
NAME = re.compile(r"[^\W\d]\w*")
QUOTES = {'"': '"', "`": "`", "<": ">"}

_SPACE = re.compile(r"\s*")
_VARIABLE = re.compile(r"\?(\w+)|\$([^\W\d]\w*)")
_QUOTED = {
    opening: re.compile(rf"{opening}((?:[^{closing}\\]|\\.)*){closing}", re.DOTALL)
    for opening, closing in QUOTES.items()
}
_ESCAPE = re.compile(r'\\(?:u(?![dD][89a-fA-F])([0-9a-fA-F]{4})|([\\"`>]))')


class QuerySyntaxError(OqaError):
    def __init__(self, problem: str, text: str, position: int) -> None:
        self.position = position
        self.column = position - text.rfind("\n", 0, position)
        line = f"line {text.count(chr(10), 0, position) + 1}, " if "\n" in text.strip() else ""
        rest = text[position : position + 20]
        super().__init__(f"Query error at {line}column {self.column} ({repr(rest) if rest else 'the end'}): {problem}.")


class Scanner:
    """`position` is always at the start of a token."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.position = len(text) - len(text.lstrip())

    def parse_quoted(self) -> str:
        opening = self.peek()
        quoted = self.match(_QUOTED[opening]) or self.fail(f"this {opening} is never closed")
        return _ESCAPE.sub(lambda escape: escape[2] or chr(int(escape[1], 16)), quoted[1])

    def parse_name(self, description: str) -> str:
        if self.peek() == '"':
            return self.parse_quoted()
        return (self.match(NAME) or self.fail(f"expected {description}, in double quotes unless it is one word"))[0]

    def take_keyword(self, keyword: str) -> bool:
        """Consume the words of `keyword`, in any case, if they come next."""
        if self.peek().lower() != keyword[0]:
            return False
        return self.match(re.compile(keyword.replace(" ", r"\s+") + r"\b", re.IGNORECASE)) is not None

    def at_variable(self) -> bool:
        return _VARIABLE.match(self.text, self.position) is not None

    def parse_variable(self, problem: str = "expected a variable such as ?x") -> Variable:
        found = self.match(_VARIABLE) or self.fail(problem)
        return Variable(found[1] or found[2])

    def peek(self) -> str:
        return self.text[self.position : self.position + 1]

    def match(self, token: re.Pattern[str]) -> re.Match[str] | None:
        if found := token.match(self.text, self.position):
            self.advance(found.end())
        return found

    def take(self, sign: str) -> bool:
        if found := self.peek() == sign:
            self.advance(self.position + 1)
        return found

    def advance(self, position: int) -> None:
        space = _SPACE.match(self.text, position)
        self.position = space.end() if space else position

    def expect(self, sign: str, advice: str = "") -> None:
        if not self.take(sign):
            self.fail(f"expected '{sign}'{advice}")

    def fail(self, problem: str, position: int | None = None) -> NoReturn:
        raise QuerySyntaxError(problem, self.text, self.position if position is None else position)
