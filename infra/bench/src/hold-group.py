"""Joins a group and stops answering, which stalls its next rebalance until standard input ends.

Usage: hold-group.py BROKERS GROUP TOPIC
"""

import sys

from confluent_kafka import Consumer

brokers, group, topic = sys.argv[1:]
consumer = Consumer({"bootstrap.servers": brokers, "group.id": group, "enable.auto.commit": False})
consumer.subscribe([topic], on_assign=lambda *_: None, on_revoke=lambda *_: None)
while not consumer.assignment():
    consumer.poll(0.02)
sys.stdin.read()
consumer.close()
