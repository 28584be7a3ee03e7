"""Sends each line of standard input as a message, by librdkafka. Usage: produce.py CONFIG TOPIC PARTITIONS text|hex"""

import json
import sys
from itertools import cycle

from confluent_kafka import Producer

config, topic, partitions, spelling = sys.argv[1:]
errors = []
producer = Producer(
    {
        **json.loads(config),
        "delivery.report.only.error": True,
        "on_delivery": lambda error, _: errors.append(error),
    }
)
for line, partition in zip(open(0, "rb", buffering=1 << 20), cycle(range(int(partitions)))):
    value = bytes.fromhex(line.decode()) if spelling == "hex" else line[:-1]
    while True:
        try:
            producer.produce(topic, value, None, partition)
            break
        except BufferError:
            producer.poll(0.01)
producer.flush()
if errors:
    sys.exit(f"{len(errors)} messages were not delivered: {errors[0]}")
