"""One engine connection a session, with each request's settings and database laid over the session's own."""

import json
import re
import sys
import tempfile
import threading
import time
import types
from contextlib import contextmanager, suppress
from typing import Any, Dict, Iterator, Optional

from errors import ServerError, from_engine
from statement import Statement

# chdb 26.3 insists on importing pyarrow, for result formats that are never asked for here.
sys.modules["pyarrow"] = types.SimpleNamespace(RecordBatchReader=None)
from chdb import _chdb  # noqa: E402

del sys.modules["pyarrow"]

# Where the embedded engine's defaults are not a server's.
SERVER_DEFAULTS = {"implicit_select": "0"}
# Embedded 26.3 never removes a dropped table's files, so it would wait for that for ever.
WAIT_FOR_REMOVAL = re.compile(rb"\s(SYNC|NO\s+DELAY)[\s;]*$", re.IGNORECASE)


def quote(text: str, mark: str = "'") -> str:
    return mark + text.replace("\\", "\\\\").replace(mark, "\\" + mark) + mark


class Session:
    def __init__(self, engine_path: str) -> None:
        self.connection = _chdb.connect(engine_path)
        self.own_settings = dict(SERVER_DEFAULTS)
        self.own_database = "default"
        self.settings: Dict[str, str] = {}
        self.database = "default"
        self.expires_at: Optional[float] = None  # None while a request has the session

    def query(self, sql: Any, output_format: str = "TabSeparated", params: Optional[Dict[str, str]] = None) -> Any:
        try:
            return self.connection.query(sql, output_format, params=params or {})
        except (RuntimeError, UnicodeDecodeError) as error:
            raise from_engine(error) from None

    def run(
        self, statement: Statement, database: str, settings: Dict[str, str], output_format: str, params: Dict[str, str]
    ) -> Any:
        if statement.verb in (b"SET", b"USE"):
            return self.change_own_state(statement, params)
        self.enter(database or self.own_database, {**self.own_settings, **settings})
        if statement.verb == b"DROP":
            return self.query(WAIT_FOR_REMOVAL.sub(b"", statement.text), output_format, params)
        if statement.data is None:
            return self.query(statement.text, output_format, params)
        # A file is the one way in for binary data that every version of the engine has. It is whole before the
        # insert begins, so a request that is cut off inserts nothing.
        with tempfile.NamedTemporaryFile() as file:
            file.writelines(statement.data)
            file.flush()
            source = f" FROM INFILE {quote(file.name)} ".encode()
            at = statement.source_at
            return self.query(statement.text[:at] + source + statement.text[at:], output_format, params)

    def change_own_state(self, statement: Statement, params: Dict[str, str]) -> Any:
        self.enter(self.own_database, self.own_settings)
        result = self.query(statement.text, params=params)
        state = self.query(
            "SELECT currentDatabase(), mapFromArrays(groupArray(name), groupArray(value))"
            " FROM system.settings WHERE changed AND name != 'database'",
            "JSONCompactEachRow",
        )
        self.own_database, self.own_settings = json.loads(state.bytes())
        self.database, self.settings = self.own_database, self.own_settings
        return result

    def enter(self, database: str, settings: Dict[str, str]) -> None:
        """Sends only what differs from the request before, which is little in a run of probes."""
        if database != self.database:
            self.query(f"USE {quote(database, '`')}")
            self.database = database
        names = [name for name in {**self.settings, **settings} if settings.get(name) != self.settings.get(name)]
        if not names:
            return
        try:
            self.query("SET " + ", ".join(assignment(name, settings) for name in names))
        except ServerError:
            # Some may have been applied before the one that failed.
            for name in names:
                with suppress(ServerError):
                    self.query("SET " + assignment(name, self.settings))
            raise
        self.settings = settings


def assignment(name: str, settings: Dict[str, str]) -> str:
    return f"{quote(name, '`')} = {quote(settings[name]) if name in settings else 'DEFAULT'}"


class Sessions:
    def __init__(self, engine_path: str) -> None:
        self.engine_path = engine_path
        # The engine stops with its last connection.
        self.anchor = Session(engine_path)
        self.version = self.anchor.query("SELECT version()").bytes().decode().strip()
        self.named: Dict[str, Session] = {}
        self.lock = threading.Lock()

    @contextmanager
    def use(self, session_id: str, timeout: int, must_exist: bool, close: bool) -> Iterator[Session]:
        session = self.acquire(session_id, must_exist) if session_id else Session(self.engine_path)
        try:
            yield session
        finally:
            if session_id and not close:
                session.expires_at = time.monotonic() + timeout
            else:
                with self.lock:
                    self.named.pop(session_id, None)
                session.connection.close()

    def acquire(self, session_id: str, must_exist: bool) -> Session:
        with self.lock:
            session = self.named.get(session_id)
            if session is None:
                if must_exist:
                    raise ServerError(372, "SESSION_NOT_FOUND", f"Session {session_id} not found")
                session = self.named[session_id] = Session(self.engine_path)
            elif session.expires_at is None:
                raise ServerError(373, "SESSION_IS_LOCKED", f"Session {session_id} is locked by a concurrent client")
            session.expires_at = None
            return session

    def close_expired(self) -> None:
        with self.lock:
            now = time.monotonic()
            for session_id, session in list(self.named.items()):
                if session.expires_at is not None and session.expires_at < now:
                    self.named.pop(session_id).connection.close()
