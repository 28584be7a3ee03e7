import { Fault, messageOf, tlsTroubleOf } from '@viewgate/core';

const WAIT = 'This clears by itself. If it lasts, check the health of the brokers.';
const ACLS =
  "Grant viewgate's principal Read on the groups that start with kafka.group; Read on a stream's topics, " +
  'and Write for HTTP ingest; and Read, Write and DescribeConfigs on its dead-letter topic. ' +
  '`prepare` may also need Create and AlterConfigs. See docs/security.md.';

/** Every fault that leaves this package: its kind and its fix. */
const FAULTS = {
  'kafka-unreachable': ['passing', 'Check that the brokers run, and that their advertised listeners can be reached.'],
  'kafka-timeout': ['passing', 'Check the load on the brokers and the network between here and them.'],
  'kafka-closed': ['passing', 'Nothing to do: the work was stopped on purpose.'],
  'kafka-busy': ['passing', WAIT],
  'leader-moving': ['passing', WAIT],
  'coordinator-moving': ['passing', WAIT],
  'not-enough-replicas': ['passing', "Bring back the topic's replicas, or lower its min.insync.replicas."],
  'corrupt-batch': ['passing', "If it lasts, check the partition's log on its leader with kafka-dump-log.sh."],
  'producer-reset': ['passing', WAIT],
  fenced: ['passing', 'The member joins again by itself. If this recurs, raise kafka.session_timeout.'],
  'kafka-address': ['setup', 'Give each of kafka.brokers as host:port.'],
  'kafka-tls': [
    'setup',
    'Set kafka.tls to true, or to a map with the "ca" that signed the certificates of the brokers.',
  ],
  'kafka-authentication': ['setup', 'Check kafka.sasl.username and kafka.sasl.password.'],
  'kafka-mechanism': [
    'setup',
    'Set kafka.sasl.mechanism to one that the listener offers, or leave out kafka.sasl if it has none.',
  ],
  'token-unavailable': ['passing', 'Bring back the server that kafka.sasl.token_url names.'],
  'token-refused': ['setup', 'Check kafka.sasl.token_url, client_id, client_secret and scope.'],
  'kafka-authorization': ['setup', ACLS],
  'kafka-version': ['setup', 'Use Kafka 3.1 or later.'],
  'kafka-refused': ['setup', "See the broker's log for the cause."],
  'kafkajs-changed': ['setup', 'Install kafkajs 2.2.4 exactly, with no override.'],
  'topic-missing': ['setup', 'Create the topic (`viewgate prepare` does), or correct its name.'],
  'topic-invalid': ['setup', "Correct the topic's name, partitions or configuration."],
  'message-too-large': ['setup', "Send a smaller message, or raise the topic's max.message.bytes."],
  'message-refused': ['setup', "Check the key and the timestamp against the topic's cleanup and timestamp policies."],
  'old-message-format': ['setup', 'Move the group past these records, or copy them to a topic in the current format.'],
  'not-a-batch': ['setup', 'Give the bytes of one whole record batch, unchanged.'],
  'commit-too-large': ['setup', "Raise the broker's offset.metadata.max.bytes, or add members to the group."],
  'group-in-use': ['setup', 'Stop the other consumers of this group, or choose another kafka.group.'],
  'group-invalid': ['setup', "Check kafka.group, and the broker's group.max.size."],
  'session-timeout': ['setup', "Set kafka.session_timeout within the broker's group.{min,max}.session.timeout.ms."],
  'instance-in-use': ['setup', 'Give every process an instance id of its own.'],
} as const satisfies Record<string, readonly ['passing' | 'setup', string]>;

export type FaultCode = keyof typeof FAULTS;

/** The protocol's error codes. One that is not here is `kafka-refused`. */
const BROKER_ERRORS: readonly (readonly [codes: readonly number[], fault: FaultCode, meaning: string])[] = [
  [[-1, 8, 13, 41, 55, 88, 89], 'kafka-busy', 'the broker cannot serve this now'],
  [[2], 'corrupt-batch', 'the broker found a damaged record batch'],
  [[3, 100], 'topic-missing', 'the topic or partition does not exist'],
  [[5, 6, 9, 56, 72, 74, 75, 78, 103], 'leader-moving', 'the partition has no leader that can serve it'],
  [[7], 'kafka-timeout', 'the broker timed out'],
  [[10, 18], 'message-too-large', 'the message is larger than the topic allows'],
  [[12, 28], 'commit-too-large', "the commit's metadata is larger than the broker allows"],
  [[14, 15, 16], 'coordinator-moving', 'the coordinator is loading or moving'],
  [[17, 37, 38, 39, 40, 44], 'topic-invalid', "the topic's name or configuration is not accepted"],
  [[19, 20], 'not-enough-replicas', 'too few replicas are in sync'],
  [[22, 25], 'fenced', 'the group has gone on without this member'],
  [[27], 'fenced', 'the group is rebalancing'],
  [[23], 'group-in-use', 'the group has members that are not viewgate'],
  [[24, 69, 81], 'group-invalid', 'the group is full or its name is not accepted'],
  [[26], 'session-timeout', 'the session timeout is outside the range that the broker allows'],
  [[29], 'kafka-authorization', 'access is denied, for lack of an ACL on the topic'],
  [[30], 'kafka-authorization', 'access is denied, for lack of an ACL on the group'],
  [[31, 53], 'kafka-authorization', 'access is denied, for lack of an ACL to write to any topic'],
  [[32, 87], 'message-refused', 'the broker refuses a message'],
  [[33], 'kafka-mechanism', 'the listener does not offer this SASL mechanism'],
  [[34], 'kafka-mechanism', 'the listener does not expect SASL'],
  [[58], 'kafka-authentication', 'authentication failed'],
  [[35, 43, 76], 'kafka-version', 'the broker does not support the request'],
  [[45, 47, 49, 59, 90], 'producer-reset', "the broker has lost track of the producer's sequence"],
  [[82], 'instance-in-use', 'another member has taken this instance id'],
];

export function kafkaFault(code: FaultCode, message: string, cause?: unknown): Fault {
  const [kind, fix] = FAULTS[code];
  return new Fault(kind, code, message, fix, cause === undefined ? undefined : { cause });
}

/** For a cause that has a more exact fix than its code. */
export function faultWithFix(code: FaultCode, message: string, fix: string): Fault {
  return new Fault(FAULTS[code][0], code, message, fix);
}

export function hasCode(error: unknown, ...codes: FaultCode[]): error is Fault {
  return error instanceof Fault && codes.includes(error.code as FaultCode);
}

/** `subject` is what the request was about, such as "topic events". */
export function brokerFault(errorCode: number, subject: string, detail?: string | null): Fault {
  const [, code = 'kafka-refused', meaning = 'the broker refuses the request'] =
    BROKER_ERRORS.find(([codes]) => codes.includes(errorCode)) ?? [];
  return kafkaFault(code, `Kafka ${subject}: ${meaning} (error ${errorCode}${detail ? `: ${detail}` : ''})`);
}

interface KafkajsError {
  readonly name?: string;
  readonly code?: number | string;
}

/** The broker's error code, if that is what kafkajs threw. */
export function errorCodeOf(error: unknown): number | undefined {
  const { code } = (error ?? {}) as KafkajsError;
  if (typeof code !== 'number') return undefined;
  // kafkajs gives the codes that are newer than itself only in its message.
  return code === -99 ? Number(/-?\d+/.exec(messageOf(error))?.[0] ?? code) : code;
}

export function toFault(error: unknown, subject: string, address: string): Fault {
  if (error instanceof Fault) return error;
  const errorCode = errorCodeOf(error);
  if (errorCode !== undefined) return brokerFault(errorCode, subject);
  const { name } = (error ?? {}) as KafkajsError;
  const message = `Kafka broker ${address}: ${messageOf(error)}`;
  if (name === 'KafkaJSSASLAuthenticationError') {
    // kafkajs also wraps a connection that broke during the exchange.
    const broke = /Closed connection|Connection error|Not connected/.test(message);
    return kafkaFault(broke ? 'kafka-unreachable' : 'kafka-authentication', message);
  }
  if (name === 'KafkaJSServerDoesNotSupportApiKey') return kafkaFault('kafka-version', message);
  const trouble = tlsTroubleOf(error, 'kafka.tls');
  if (trouble) return faultWithFix('kafka-tls', `Kafka broker ${address}: ${trouble.cause}`, trouble.fix);
  return kafkaFault('kafka-unreachable', message);
}

/** A topic that was just made is missing for a moment on the brokers that have not heard of it. */
export function mayClearSoon(error: unknown): error is Fault {
  if (!(error instanceof Fault) || error.code === 'kafka-closed') return false;
  return error.kind === 'passing' || error.code === 'topic-missing';
}
