"""HTTP/1.1 requests and responses. The standard library's server reads no chunked body and caps a URL at 64 KiB."""

from http import HTTPStatus
from typing import BinaryIO, Dict, Iterator, NamedTuple
from urllib.parse import parse_qsl

KEEP_ALIVE_SECONDS = 30
# Small enough to stay in the processor's cache on its way to a file.
PIECE_BYTES = 1 << 18


class Request(NamedTuple):
    method: str
    path: str
    params: Dict[str, str]
    headers: Dict[str, str]
    # Raises EOFError if it is cut off.
    body: Iterator[bytes]
    keep_alive: bool


class Response(NamedTuple):
    status: int
    body: bytes
    headers: Dict[str, str] = {}


def read_request(reader: BinaryIO, writer: BinaryIO) -> Request:
    method, target, protocol = read_line(reader).split(" ")
    headers = {}
    while line := read_line(reader):
        name, _, value = line.partition(":")
        headers[name.lower()] = value.strip()
    if headers.get("expect", "").lower() == "100-continue":
        writer.write(b"HTTP/1.1 100 Continue\r\n\r\n")
    body = read_body(reader, headers)
    path, _, query = target.partition("?")
    keep_alive = headers.get("connection", "keep-alive" if protocol == "HTTP/1.1" else "close").lower() != "close"
    return Request(method, path, dict(parse_qsl(query, keep_blank_values=True)), headers, body, keep_alive)


def read_body(reader: BinaryIO, headers: Dict[str, str]) -> Iterator[bytes]:
    if headers.get("transfer-encoding", "").lower() != "chunked":
        yield from read_pieces(reader, int(headers.get("content-length", 0)))
        return
    while size := int(read_line(reader).partition(";")[0], 16):
        yield from read_pieces(reader, size)
        read_line(reader)
    while read_line(reader):
        pass


def read_line(reader: BinaryIO) -> str:
    line = reader.readline()
    if not line.endswith(b"\n"):
        raise EOFError
    return line.decode("latin-1").rstrip("\r\n")


def read_pieces(reader: BinaryIO, size: int) -> Iterator[bytes]:
    while size > 0:
        piece = reader.read1(min(size, PIECE_BYTES))
        if not piece:
            raise EOFError
        size -= len(piece)
        yield piece


def write_response(writer: BinaryIO, request: Request, response: Response) -> None:
    for _ in request.body:  # what an early error left unread
        pass
    headers = {"Content-Type": "text/plain; charset=UTF-8", "Content-Length": len(response.body), **response.headers}
    if request.keep_alive:
        headers.update({"Connection": "Keep-Alive", "Keep-Alive": f"timeout={KEEP_ALIVE_SECONDS}"})
    else:
        headers["Connection"] = "Close"
    lines = [f"HTTP/1.1 {response.status} {HTTPStatus(response.status).phrase}"]
    lines += [f"{name}: {value}" for name, value in headers.items()]
    writer.write("\r\n".join(lines).encode() + b"\r\n\r\n" + (b"" if request.method == "HEAD" else response.body))
