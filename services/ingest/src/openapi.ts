import type { FastifyDynamicSwaggerOptions } from '@fastify/swagger';
import type { FastifySchema } from 'fastify';
import { REFUSALS } from './refusal.ts';

export const DOCUMENT: FastifyDynamicSwaggerOptions['openapi'] = {
  info: { title: 'viewgate ingest', version: '1' },
  components: { securitySchemes: { token: { type: 'http', scheme: 'bearer' } } },
};

const EVENT = { type: 'object', additionalProperties: true };
const REJECTED_EVENT = {
  type: 'object',
  required: ['index', 'column', 'message'],
  properties: {
    index: { type: 'integer', description: "The event's place in the body, from 0." },
    column: { type: 'string', nullable: true, description: 'Null if no one column is at fault.' },
    message: { type: 'string' },
    element: { type: 'integer', description: "With `explode`, the event's first bad element." },
  },
};

function replySchema(description: string, more: Record<string, object> = {}): object {
  const properties = { ...more, accepted: { type: 'integer' }, rejected: { type: 'array', items: REJECTED_EVENT } };
  return { description, type: 'object', required: Object.keys(properties), properties };
}

function refusalSchemas(): Record<number, object> {
  const refusals = Object.entries(REFUSALS);
  const entries = refusals.map(([, [status]]) => {
    const alike = refusals.filter(([, [other]]) => other === status);
    const description = alike.map(([code, [, meaning]]) => `\`${code}\`: ${meaning}`).join(' ');
    const error = { type: 'string', enum: alike.map(([code]) => code) };
    return [status, replySchema(description, { error, message: { type: 'string' } })];
  });
  return Object.fromEntries(entries);
}

export const EVENTS_SCHEMA: FastifySchema = {
  operationId: 'postEvents',
  summary: 'Check events, and store them in Kafka',
  security: [{ token: [] }, {}],
  params: { type: 'object', required: ['stream'], properties: { stream: { type: 'string' } } },
  querystring: {
    type: 'object',
    properties: { wait: { type: 'boolean', description: 'Answer once the rows are in ClickHouse.' } },
  },
  headers: {
    type: 'object',
    properties: {
      'Idempotency-Key': { type: 'string', description: 'On a stream with `dedupe`, a repeated request counts once.' },
      'Content-Encoding': { type: 'string', enum: ['gzip', 'zstd', 'identity'] },
    },
  },
  body: {
    content: {
      'application/json': { schema: { oneOf: [EVENT, { type: 'array', items: EVENT }] } },
      'application/x-ndjson': { schema: { type: 'string', description: 'One object a line.' } },
    },
  },
  response: {
    200: replySchema('Kafka has the events; with `wait`, ClickHouse has their rows. Rejected events become letters.'),
    202: replySchema('Kafka has the events, but `wait` ran out. Do not send them again.', {
      message: { type: 'string' },
    }),
    ...refusalSchemas(),
  },
};
