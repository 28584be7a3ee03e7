"""Errors, worded and given a status as ClickHouse's HTTP interface does."""

import re

STATUS_OF = {
    name: status
    for status, names in {
        400: """BAD_ARGUMENTS CANNOT_COMPILE_REGEXP CANNOT_PARSE_DATE CANNOT_PARSE_DATETIME
            CANNOT_PARSE_DOMAIN_VALUE_FROM_STRING CANNOT_PARSE_ESCAPE_SEQUENCE CANNOT_PARSE_INPUT_ASSERTION_FAILED
            CANNOT_PARSE_IPV4 CANNOT_PARSE_IPV6 CANNOT_PARSE_NUMBER CANNOT_PARSE_QUOTED_STRING CANNOT_PARSE_TEXT
            CANNOT_PARSE_UUID DUPLICATE_COLUMN ILLEGAL_COLUMN INCORRECT_DATA SYNTAX_ERROR THERE_IS_NO_COLUMN TOO_BIG_AST
            TOO_DEEP_AST TYPE_MISMATCH UNEXPECTED_AST_STRUCTURE UNKNOWN_ELEMENT_IN_AST UNKNOWN_TYPE_OF_AST_NODE
            VALUE_IS_OUT_OF_RANGE_OF_DATA_TYPE""",
        403: "AUTHENTICATION_FAILED",
        404: """UNKNOWN_AGGREGATE_FUNCTION UNKNOWN_DATABASE UNKNOWN_DATABASE_ENGINE UNKNOWN_DIRECTION_OF_SORTING
            UNKNOWN_FORMAT UNKNOWN_FUNCTION UNKNOWN_IDENTIFIER UNKNOWN_ROLE UNKNOWN_SETTING UNKNOWN_STORAGE
            UNKNOWN_TABLE UNKNOWN_TYPE UNKNOWN_TYPE_OF_QUERY""",
        408: "TIMEOUT_EXCEEDED",
        411: "HTTP_LENGTH_REQUIRED",
        413: "QUERY_IS_TOO_LARGE",
        501: "NOT_IMPLEMENTED",
        503: "CANNOT_OPEN_FILE CANNOT_SCHEDULE_TASK SOCKET_TIMEOUT",
    }.items()
    for name in names.split()
}

# The embedded engine may wrap a finished message in a second prefix and suffix.
ENGINE_MESSAGE = re.compile(
    r"(?:Code: (\d+)\. DB::\w*Exception: )+(.*?)\.? \(([A-Z0-9_]+)\)(?: \(version [^\n]*?\)\.? \([A-Z0-9_]+\))*\s*",
    re.DOTALL,
)
# A real server reads an insert's data from the socket, so its messages name no file.
FILE_CONTEXT = re.compile(r":? \(in file/uri [^)]*\)|: While executing File\b|: data for INSERT was parsed from file")


class ServerError(Exception):
    def __init__(self, code: int, name: str, message: str) -> None:
        super().__init__(message)
        self.code = code
        self.name = name
        self.status = STATUS_OF.get(name, 500)

    def body(self, version: str) -> bytes:
        text = f"Code: {self.code}. DB::Exception: {self}. ({self.name}) (version {version} (official build))\n"
        return text.encode(errors="surrogateescape")


def from_engine(error: Exception) -> ServerError:
    # 26.3 fails to decode a message that quotes binary data, and the message is then inside that failure.
    text = error.object.decode(errors="surrogateescape") if isinstance(error, UnicodeDecodeError) else str(error)
    match = ENGINE_MESSAGE.fullmatch(text)
    if not match:
        return ServerError(1001, "STD_EXCEPTION", text)
    return ServerError(int(match[1]), match[3], FILE_CONTEXT.sub("", match[2]))
