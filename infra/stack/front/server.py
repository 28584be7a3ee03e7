"""ClickHouse's HTTP interface in front of its embedded engine. Usage: server.py PORT DATA_DIR"""

import base64
import json
import os
import socketserver
import sys
import tempfile
import uuid
import zlib
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import Any, Iterable
from urllib.parse import quote

from errors import ServerError
from sessions import Sessions
from statement import Statement, parse, parse_insert
from wire import KEEP_ALIVE_SECONDS, Request, Response, read_request, write_response

# Every other URL parameter is a setting.
NOT_SETTINGS = set(
    """buffer_size client_protocol_version close_session database default_format password query query_id quota_key role
    session_check session_id session_timeout stacktrace user wait_end_of_query""".split()
)
MAX_SESSION_TIMEOUT = 3600
MAX_QUERY_SIZE = 262144


def answer(request: Request, sessions: Sessions) -> Response:
    is_query = request.method == "POST" or "query" in request.params
    if request.path == "/ping" or (request.path == "/" and not is_query):
        return Response(200, b"Ok.\n")
    if request.path != "/":
        return Response(404, f"There is no handle {request.path}\n".encode())
    headers = {"X-ClickHouse-Query-Id": quote(request.params.get("query_id") or str(uuid.uuid4()), safe=":/")}
    try:
        result = execute(request, sessions)
        return Response(200, result.bytes(), {**headers, "X-ClickHouse-Summary": summary(result)})
    except ServerError as error:
        headers["X-ClickHouse-Exception-Code"] = str(error.code)
        return Response(error.status, error.body(sessions.version), headers)


def execute(request: Request, sessions: Sessions) -> Any:
    authenticate(request)
    url, headers = request.params, request.headers
    session_id = url.get("session_id", "")
    params = {name[len("param_") :]: value for name, value in url.items() if name.startswith("param_")}
    settings = {name: value for name, value in url.items() if name not in NOT_SETTINGS and name[:6] != "param_"}
    # A connection cannot leave read-only mode, so a named session is spared it.
    if request.method != "POST" and not session_id:
        settings.setdefault("readonly", "2")
    size_limit = settings.get("max_query_size", "")
    statement = statement_of(request, int(size_limit) if size_limit.isdigit() else MAX_QUERY_SIZE, sessions)
    database = url.get("database") or headers.get("x-clickhouse-database", "")
    output_format = url.get("default_format") or headers.get("x-clickhouse-format", "TabSeparated")
    must_exist, close = url.get("session_check") == "1", url.get("close_session") in ("1", "true")
    with sessions.use(session_id, session_timeout(request), must_exist, close) as session:
        return session.run(statement, database, settings, output_format, params)


def authenticate(request: Request) -> None:
    """The one user is `default`, with no password."""
    user = request.headers.get("x-clickhouse-user") or request.params.get("user") or "default"
    password = request.headers.get("x-clickhouse-key") or request.params.get("password")
    if "authorization" in request.headers:
        credentials = base64.b64decode(request.headers["authorization"].partition(" ")[2])
        user, _, password = credentials.decode(errors="replace").partition(":")
    if user != "default" or password:
        reason = "Authentication failed: password is incorrect, or there is no user with such name"
        raise ServerError(516, "AUTHENTICATION_FAILED", f"{user}: {reason}")


def statement_of(request: Request, max_query_size: int, sessions: Sessions) -> Statement:
    """The text is the `query` parameter, a line feed, and the body."""
    query = request.params.get("query", "").encode()
    head, body = query and query + b"\n", decoded_body(request, sessions)
    # Bulk data is not gathered in memory when the URL has the whole statement.
    insert = parse_insert(head, max_query_size) if head[:6].upper() == b"INSERT" else None
    if insert and insert.data:
        return insert._replace(data=chain(insert.data, body))
    return parse(b"".join([head, *body]), max_query_size)


def decoded_body(request: Request, sessions: Sessions) -> Iterable[bytes]:
    encoding = request.headers.get("content-encoding")
    if not encoding:
        return request.body
    if encoding == "br":
        # Python has no Brotli, and the engine has the very decoder that a server uses.
        with tempfile.NamedTemporaryFile(suffix=".br") as file, sessions.use("", 0, False, False) as session:
            file.writelines(request.body)
            file.flush()
            select = "SELECT * FROM file({path:String}, RawBLOB, 'body String', 'br')"
            return [session.query(select, "RawBLOB", {"path": file.name}).bytes()]
    if encoding not in ("gzip", "deflate"):
        raise ServerError(48, "NOT_IMPLEMENTED", f"Unknown compression method '{encoding}'")
    try:
        return [zlib.decompress(b"".join(request.body), wbits=zlib.MAX_WBITS | 32)]
    except zlib.error as error:
        raise ServerError(354, "ZLIB_INFLATE_FAILED", f"inflate failed: {error}") from None


def session_timeout(request: Request) -> int:
    text = request.params.get("session_timeout", "60")
    if not text.isdigit() or int(text) > MAX_SESSION_TIMEOUT:
        raise ServerError(374, "INVALID_SESSION_TIMEOUT", f"Invalid session timeout: '{text}'")
    return int(text)


def summary(result: Any) -> str:
    figures = {
        "read_rows": result.storage_rows_read(),
        "read_bytes": result.storage_bytes_read(),
        "result_rows": result.rows_read(),
        "result_bytes": result.bytes_read(),
        "elapsed_ns": int(result.elapsed() * 1e9),
    }
    if hasattr(result, "rows_written"):  # not on 26.3
        figures.update(written_rows=result.rows_written(), written_bytes=result.bytes_written())
    return json.dumps({name: str(value) for name, value in figures.items()}, separators=(",", ":"))


class Connection(socketserver.StreamRequestHandler):
    disable_nagle_algorithm = True
    rbufsize = 1 << 16
    timeout = KEEP_ALIVE_SECONDS

    def handle(self) -> None:
        with suppress(EOFError, OSError):
            while True:
                request = read_request(self.rfile, self.wfile)
                write_response(self.wfile, request, answer(request, self.server.sessions))
                if not request.keep_alive:
                    return


class Server(socketserver.ThreadingTCPServer):
    allow_reuse_address = True
    daemon_threads = True
    request_queue_size = 1024

    def __init__(self, port: int, data_dir: str) -> None:
        self.sessions = Sessions(f"{data_dir}?config-file={Path(__file__).with_name('config.xml')}")
        super().__init__(("127.0.0.1", port), Connection)

    def service_actions(self) -> None:
        self.sessions.close_expired()


if __name__ == "__main__":
    data_dir = os.path.abspath(sys.argv[2])
    # The engine caches schemas in its working directory.
    os.chdir(tempfile.gettempdir())
    server = Server(int(sys.argv[1]), data_dir)
    print("Ready for connections", flush=True)
    server.serve_forever()
