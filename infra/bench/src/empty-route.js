// What fastify can do at most: a route that does nothing. Started with `fork`, and ends with its parent.
import { fastify } from 'fastify';

const server = fastify();
server.post('/v1/streams/:stream/events', (_request, reply) => {
  reply.send({ accepted: 1, rejected: [] });
});
await server.listen({ host: '127.0.0.1', port: 0 });
process.on('disconnect', () => process.exit());
process.send(server.server.address().port);
