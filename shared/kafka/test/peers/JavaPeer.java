import java.util.*;
import org.apache.kafka.clients.consumer.*;
import org.apache.kafka.clients.producer.*;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.header.internals.RecordHeader;
import org.apache.kafka.common.serialization.*;

/** Arguments: broker, the topic for each codec's records, the topic for keyed records, a topic to print, its count. */
class JavaPeer {
  public static void main(String[] args) {
    var codecs = List.of("none", "gzip", "snappy", "lz4", "zstd");
    for (var codec : codecs) {
      Map<String, Object> config = Map.of("bootstrap.servers", args[0], "compression.type", codec,
          "batch.size", 900_000, "linger.ms", 10_000, "max.request.size", 9_000_000);
      try (var producer = new KafkaProducer<>(config, new StringSerializer(), new StringSerializer())) {
        for (int i = 0; i < 300; i++) {
          var value = i == 7 ? null : ("value " + i).repeat(i);
          producer.send(new ProducerRecord<>(args[1], codecs.indexOf(codec), 4_000L - i, i % 2 == 0 ? null : "k" + i,
              value, List.of(new RecordHeader("h", i % 3 == 0 ? null : codec.getBytes()))));
        }
        for (int i = 0; i < 40 && codec.equals("none"); i++) {
          producer.send(new ProducerRecord<>(args[2], "\u00e9".repeat(i % 3) + "k".repeat(i), ""));
        }
      }
    }
    Map<String, Object> config = Map.of("bootstrap.servers", args[0], "auto.offset.reset", "earliest");
    try (var consumer = new KafkaConsumer<>(config, new StringDeserializer(), new StringDeserializer())) {
      consumer.assign(List.of(new TopicPartition(args[3], 0)));
      for (int left = Integer.parseInt(args[4]); left > 0; ) {
        for (var record : consumer.poll(java.time.Duration.ofMillis(100))) {
          System.out.println(record.timestamp() + " " + record.key() + " " + record.value());
          left--;
        }
      }
    }
  }
}
