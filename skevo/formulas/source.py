"""A user's text, its syntax tree, and errors that point at a place in it."""

import ast
import re
import warnings

# This admits every formula that a fit can return.
LONGEST_TEXT = 1_000_000
# An error shows so many characters on each side of its place.
_CONTEXT = 36

# Quoted names come first, so that braces and comment marks within them are passed over.
_SPECIAL = re.compile(r"""'(?:\\.|[^'\\])*+'|"(?:\\.|[^"\\])*+"|\{[^{}]++\}|[#\0]""")


class Source:
    """The text of some `subject`, such as "template", whose formula begins at `start`."""

    def __init__(self, subject: str, text: str, longest: int = LONGEST_TEXT, start: int = 0):
        if len(text) > longest:
            raise ValueError(f"{subject} is longer than {longest:,} characters.")
        self.subject, self.text = subject, re.sub(r"\s", " ", text)
        self.braces: dict[int, str] = {}  # This holds what stands in braces, by where they open.
        self._start = len(self.text) - len(self.text[start:].lstrip())

    def syntax(self) -> ast.expr:
        """Parse it by Python's grammar, in which whatever stands in braces becomes `{0}`."""
        code = _SPECIAL.sub(self._mask, self.text[self._start :])
        try:
            with warnings.catch_warnings(action="ignore"):
                return ast.parse(code, mode="eval").body
        except SyntaxError as error:
            at = self._start + (error.offset or len(code) + 1) - 1
            cause = "write only the right-hand side" if self.text[at : at + 1] == "=" else error.msg
            raise self.error(f"{cause.partition('.')[0]}.", at) from None
        except (ValueError, RecursionError, MemoryError):
            raise self.error("it nests too deeply, or is not text.", self._start) from None

    def place(self, node: ast.expr) -> int:
        """Give the index of a node's first character. Python counts bytes."""
        code = _SPECIAL.sub(self._mask, self.text[self._start :])
        return self._start + len(code.encode()[: node.col_offset].decode())

    def error(self, cause: str, at: int | ast.expr) -> ValueError:
        at = at if isinstance(at, int) else self.place(at)
        first = max(at - _CONTEXT, 0)
        excerpt = "".join(c if c.isprintable() else "?" for c in self.text[first : at + _CONTEXT])
        return ValueError(
            f"{self.subject} is refused at character {at + 1}: {cause}\n"
            f"    {excerpt}\n    {'^':>{at - first + 1}}"
        )

    def _mask(self, match: re.Match[str]) -> str:
        token, at = match[0], self._start + match.start()
        if token in "#\0":
            raise self.error(f"{token!r} has no meaning outside quotes.", at)
        if token[0] != "{":
            return token
        self.braces[at] = token[1:-1]
        return "{" + "0".ljust(len(token) - 2) + "}"
