"""The campaign's records go in and out through librdkafka, which has nothing in common with viewgate's client.

peer.py BROKERS write       reads "topic id value" lines; prints "id partition offset" for each that is acknowledged
peer.py BROKERS read TOPIC  prints each record of partition 0 as a JSON pair of key and value
"""

import json
import sys

from confluent_kafka import OFFSET_BEGINNING, Consumer, KafkaError, Producer, TopicPartition

PATIENCE_SECONDS = 60


def write(config: dict) -> None:
    def acknowledge(error, message) -> None:
        if not error:
            print(message.key().decode(), message.partition(), message.offset())

    producer = Producer(
        {**config, "enable.idempotence": True, "compression.type": "lz4", "linger.ms": 20, "on_delivery": acknowledge}
    )
    for line in sys.stdin:
        topic, key, value = line.rstrip("\n").split(" ", 2)
        producer.produce(topic, value, key)
        producer.poll(0)
    producer.flush(PATIENCE_SECONDS)


def read(config: dict, topic: str) -> None:
    consumer = Consumer({**config, "group.id": "checker", "enable.auto.commit": False, "enable.partition.eof": True})
    consumer.assign([TopicPartition(topic, 0, OFFSET_BEGINNING)])
    while message := consumer.consume(1, PATIENCE_SECONDS):
        (record,) = message
        if not record.error():
            print(json.dumps([record.key().decode(), record.value() and record.value().decode()]))
        elif record.error().code() == KafkaError._PARTITION_EOF:
            return
    sys.exit(f"{topic} could not be read to its end")


brokers, job, *arguments = sys.argv[1:]
settings = {
    "bootstrap.servers": brokers,
    "topic.metadata.refresh.interval.ms": 1000,
    "reconnect.backoff.max.ms": 500,
    "log_level": 0,
}
{"write": write, "read": read}[job](settings, *arguments)
