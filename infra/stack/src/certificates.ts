import { mkdtemp, readFile, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { execa } from 'execa';

/** Both as PEM text. */
export interface Identity {
  readonly cert: string;
  readonly key: string;
}

export interface Certificates {
  readonly ca: string;
  /** For 127.0.0.1 and viewgate.test. */
  readonly server: Identity;
  /** Its subject is CN=client. */
  readonly client: Identity;
}

/** A new CA and what it signs, good for a day. */
export async function makeCertificates(): Promise<Certificates> {
  const cwd = await mkdtemp(join(tmpdir(), 'viewgate-certificates-'));
  const issue = async (name: string, options = ''): Promise<Identity> => {
    const request = `req -x509 -days 1 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=${name}`;
    await execa('openssl', `${request} -keyout ${name}.key -out ${name}.pem ${options}`.trim().split(' '), { cwd });
    const read = (extension: string): Promise<string> => readFile(join(cwd, name + extension), 'utf8');
    return { cert: await read('.pem'), key: await read('.key') };
  };
  try {
    const { cert: ca } = await issue('ca');
    const signed = '-CA ca.pem -CAkey ca.key -addext basicConstraints=CA:FALSE';
    const server = await issue('server', `${signed} -addext subjectAltName=IP:127.0.0.1,DNS:viewgate.test`);
    return { ca, server, client: await issue('client', signed) };
  } finally {
    await rm(cwd, { recursive: true });
  }
}

/** The server properties with which a Kafka broker presents the server's certificate and trusts the CA. */
export function brokerTlsProperties({ ca, server }: Certificates): Record<string, string> {
  const oneLine = (pem: string): string => pem.replaceAll('\n', ' ');
  return {
    'ssl.keystore.type': 'PEM',
    'ssl.keystore.key': oneLine(server.key),
    'ssl.keystore.certificate.chain': oneLine(server.cert),
    'ssl.truststore.type': 'PEM',
    'ssl.truststore.certificates': oneLine(ca),
  };
}
