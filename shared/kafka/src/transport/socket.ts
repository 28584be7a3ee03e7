import net from 'node:net';
import tls from 'node:tls';
import type { ISocketFactory } from 'kafkajs';

const KEEP_ALIVE_MS = 60_000;
const LENGTH_BYTES = 4;
/** A longer response is passed on in pieces, its length first. A TLS alert reads as such a length, and `Link` looks for it. */
const LARGEST_PIECE = 16 << 20;

/** Reads each response straight into a buffer of its size. A stream would give a fetch in 64 kB chunks, to be joined. */
export function responseReader(onData: (bytes: Buffer) => void, largestPiece = LARGEST_PIECE): net.OnReadOpts {
  let piece = Buffer.allocUnsafe(LENGTH_BYTES);
  let filled = 0;
  /** How much of the response lies past `piece`. Undefined while `piece` is its length. */
  let owed: number | undefined;
  const callback = (size: number): boolean => {
    filled += size;
    if (filled < piece.length) return true;
    if (owed === undefined) {
      owed = piece.readUInt32BE();
      if (owed > 0 && owed <= largestPiece) {
        const response = Buffer.allocUnsafe(LENGTH_BYTES + owed);
        response.set(piece);
        [piece, owed] = [response, 0];
        return true;
      }
    }
    const full = piece;
    piece = Buffer.allocUnsafe(owed > 0 ? Math.min(owed, largestPiece) : LENGTH_BYTES);
    filled = 0;
    owed = owed > 0 ? owed - piece.length : undefined;
    onData(full);
    return true;
  };
  return { buffer: () => piece.subarray(filled), callback };
}

export const openSocket: ISocketFactory = ({ host, port, ssl, onConnect }) => {
  const options = { host, port, onread: responseReader((bytes) => socket.emit('data', bytes)) };
  const socket: net.Socket = ssl
    ? tls.connect({ ...options, servername: net.isIP(host) ? undefined : host, ...ssl }, onConnect)
    : net.connect(options, onConnect);
  return socket.setKeepAlive(true, KEEP_ALIVE_MS);
};
