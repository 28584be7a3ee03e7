export { CLICKHOUSE_VERSIONS, type ClickHouseVersion } from './cache.ts';
export { brokerTlsProperties, type Certificates, makeCertificates } from './certificates.ts';
export { type LocalClickHouse, startClickHouse } from './clickhouse.ts';
export { type LocalKafka, startKafka } from './kafka.ts';
export { freePort } from './sandbox.ts';
export { createDatabase, type Database, execute } from './sql.ts';
export { type Stack, type StackAddresses, startStack } from './stack.ts';
export { runKafkaTool, runPython } from './tools.ts';
