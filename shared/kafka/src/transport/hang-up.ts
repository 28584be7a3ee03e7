import { Fault, messageOf } from '@viewgate/core';
import { faultWithFix, kafkaFault } from '../faults.ts';
import type { Connection } from './kafkajs.ts';

/** How far a connection has come. `alerted` means that the broker answered the greeting with a TLS alert. */
export type Stage = 'connecting' | 'greeting' | 'alerted' | 'first-request' | 'working';

const HUNG_UP = /Closed connection|ECONNRESET|EPIPE|disconnected before secure/;

/**
 * A broker hangs up without a word on a client of the wrong protocol, and only the moment tells which it wanted. One
 * that is stopping does the same, so without an alert the fault stays a passing one.
 */
export function hangUpFault(
  error: unknown,
  stage: Stage,
  connection: Connection | undefined,
  address: string,
): Fault | undefined {
  if (error instanceof Fault || !connection || !HUNG_UP.test(messageOf(error))) return undefined;
  if (stage === 'alerted') return kafkaFault('kafka-tls', `Kafka broker ${address}: this listener wants TLS`);
  const guess = (when: string, fix: string): Fault =>
    faultWithFix('kafka-unreachable', `Kafka broker ${address} hung up ${when}`, `Unless it is restarting, ${fix}`);
  if (stage === 'connecting' && connection.ssl) {
    return guess(
      'on the TLS handshake, as a listener without TLS does',
      'use its TLS port, or set kafka.tls to false.',
    );
  }
  if (stage === 'greeting' && !connection.ssl) {
    return guess('at once, as a listener with TLS may', 'check the port, and whether it needs kafka.tls.');
  }
  if (stage === 'greeting') {
    return guess('after the TLS handshake, as for a client certificate that it refuses', 'check kafka.tls.cert.');
  }
  if (stage === 'first-request' && !connection.sasl) {
    return guess('on the first request, as a listener that wants SASL does', 'set kafka.sasl.');
  }
  return undefined;
}
