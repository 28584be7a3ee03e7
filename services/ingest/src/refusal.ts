/** Every way that a request can be turned down: its status, and what it means to the client. */
export const REFUSALS = {
  'bad-request': [400, 'A parameter or header is not valid.'],
  'bad-body': [400, 'The body is empty, is not JSON, or cannot be decompressed.'],
  unauthorized: [401, 'The token is missing or wrong.'],
  forbidden: [403, 'The Origin or Host is not allowed.'],
  'stream-unknown': [404, 'No such stream takes events.'],
  'too-large': [413, 'The body, the number of events or one event is past its limit.'],
  unsupported: [415, 'The encoding, charset or content type cannot be read.'],
  'no-valid-event': [422, 'No event is valid.'],
  'key-missing': [422, 'The topic is compacted, and an event has no key.'],
  busy: [429, 'Too many bytes are in flight.'],
  'internal-error': [500, 'viewgate hit a bug.'],
  unavailable: [503, 'The stream cannot take events now.'],
  unconfirmed: [503, 'Kafka did not acknowledge, and may hold some of the events.'],
} as const;

export interface RejectedEvent {
  readonly index: number;
  readonly column: string | null;
  readonly message: string;
  /** With `explode`: the event's first bad element. */
  readonly element?: number;
}

/** Unwinds a request to the route, which answers with it. Only after `unconfirmed` can anything be stored. */
export class Refusal extends Error {
  readonly status: number;

  constructor(
    readonly code: keyof typeof REFUSALS,
    message: string,
    readonly rejected: readonly RejectedEvent[] = [],
  ) {
    super(message);
    this.status = REFUSALS[code][0];
  }
}
