"""Arguments: a job, the broker, a topic."""
import sys

from confluent_kafka import Consumer, Producer, TopicPartition
from confluent_kafka.admin import AdminClient

job, broker, topic = sys.argv[1:]
base = {"bootstrap.servers": broker}

if job == "codecs":
    for partition, codec in enumerate(["none", "gzip", "snappy", "lz4", "zstd"]):
        producer = Producer({**base, "compression.type": codec, "linger.ms": 200, "message.max.bytes": 9_000_000})
        for i in range(300):
            value = None if i == 7 else f"value {i}" * i
            headers = [("h", None if i % 3 == 0 else codec)]
            producer.produce(topic, value, f"k{i}" if i % 2 else None, partition, timestamp=4000 - i, headers=headers)
        if codec == "zstd":
            producer.produce(topic, "large" * 1_000_000, partition=5)
        producer.flush()

if job == "transactions":
    a, b = (Producer({**base, "transactional.id": topic + name, "retry.backoff.ms": 10}) for name in "ab")

    def write(producer, value, key=None):
        producer.produce(topic, value, key, 0)
        producer.flush()

    for producer in a, b:
        producer.init_transactions()
        producer.list_topics(topic)
        producer.begin_transaction()
    write(a, "aborted", bytes(4))
    write(b, "aborted")
    write(a, "aborted")
    write(b, "aborted")
    # In this order, the broker's list of aborted transactions is not sorted by first offset.
    b.abort_transaction()
    a.abort_transaction()
    a.begin_transaction()
    write(a, "committed")
    a.commit_transaction()
    b.begin_transaction()
    write(b, "still open")

if job == "delete-records":
    admin = AdminClient(base)
    for done in admin.delete_records([TopicPartition(topic, 0, 2)]).values():
        done.result()

if job == "describe-group":
    admin = AdminClient(base)
    group = admin.describe_consumer_groups([topic + ".group"])[topic + ".group"].result()
    consumer = Consumer({**base, "group.id": group.group_id})
    for member in group.members:
        for owned in consumer.committed(member.assignment.topic_partitions):
            print(member.member_id, owned.partition, owned.offset, owned.metadata)
