import kafkajs from 'kafkajs';

const { AclOperationTypes, AclPermissionTypes, AclResourceTypes, ResourcePatternTypes } = kafkajs;

/** A group's name is taken as a prefix. */
export async function allow(
  brokers: string[],
  user: string,
  type: 'TOPIC' | 'GROUP',
  resourceName: string,
  operations: (keyof typeof AclOperationTypes)[],
) {
  const admin = new kafkajs.Kafka({ brokers, logLevel: kafkajs.logLevel.NOTHING }).admin();
  const acl = operations.map((operation) => ({
    resourceType: AclResourceTypes[type],
    resourceName,
    resourcePatternType: ResourcePatternTypes[type === 'GROUP' ? 'PREFIXED' : 'LITERAL'],
    principal: `User:${user}`,
    host: '*',
    operation: AclOperationTypes[operation],
    permissionType: AclPermissionTypes.ALLOW,
  }));
  await admin.connect();
  await admin.createAcls({ acl }).finally(() => admin.disconnect());
}
