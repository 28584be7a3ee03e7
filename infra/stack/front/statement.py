"""Splits a request into its statement and an insert's data, and refuses what only the embedded engine would take."""

import re
from typing import Iterable, Iterator, NamedTuple, Optional

from errors import ServerError

TOKEN = re.compile(
    rb"""(?P<blank>\s+|(?:--|\#[ !]|//)[^\n]*|/\*.*?\*/)
    |'(?:[^'\\]+|\\.)*'?|"(?:[^"\\]+|\\.)*"?|`(?:[^`\\]+|\\.)*`?|(?P<tag>\$\w*\$).*?(?P=tag)|\w+|.""",
    re.DOTALL | re.VERBOSE,
)
BEFORE_DATA = re.compile(rb"[ \t]*\r?\n?")
BEFORE_A_NAME = {b"INTO", b"TABLE", b"FUNCTION", b".", b",", b"SETTINGS"}


class Statement(NamedTuple):
    verb: bytes
    text: bytes
    # For an INSERT that brings data: the data, and where in the text its source can be named.
    data: Optional[Iterable[bytes]] = None
    source_at: int = 0


def tokens(request: bytes, start: int = 0) -> Iterator["re.Match[bytes]"]:
    return (token for token in TOKEN.finditer(request, start) if token["blank"] is None)


def parse(request: bytes, max_query_size: int) -> Statement:
    first = next(tokens(request), None)
    if first is None:
        raise syntax_error("Empty query")
    verb = first[0].upper()
    if verb == b"INSERT":
        statement = parse_insert(request, max_query_size)
        if statement:
            return statement
    check_size(len(request), max_query_size)
    if b";" in request:
        ended = False
        for token in tokens(request):
            if ended and token[0] != b";":
                raise syntax_error(f"Syntax error (Multi-statements are not allowed): failed at position {token.end()}")
            ended = token[0] == b";"
    return Statement(verb, request)


def parse_insert(request: bytes, max_query_size: int) -> Optional[Statement]:
    """Nothing, unless data follows the statement."""
    depth, previous, source_at = 0, b"", 0
    for token in tokens(request):
        check_size(token.end(), max_query_size)
        word = token[0].upper()
        depth += (word == b"(") - (word == b")")
        if depth == 0 and previous not in BEFORE_A_NAME:
            if word in (b"SELECT", b"WITH", b"FROM"):
                return None
            if word == b"VALUES":
                return Statement(b"INSERT", request)
            if word == b"SETTINGS":
                source_at = token.start()
            if word == b"FORMAT":
                name = next(tokens(request, token.end()), None)
                if name is None:
                    return None
                data = memoryview(request)[BEFORE_DATA.match(request, name.end()).end() :]
                return Statement(b"INSERT", request[: name.end()], [data], source_at or token.start())
        previous = word
    return None


def check_size(size: int, max_query_size: int) -> None:
    if 0 < max_query_size < size:
        raise syntax_error(
            f"Syntax error: failed at position {max_query_size}. "
            "Max query size exceeded (can be increased with the `max_query_size` setting)"
        )


def syntax_error(message: str) -> ServerError:
    return ServerError(62, "SYNTAX_ERROR", message)
