import io.debezium.embedded.Connect;
import io.debezium.engine.DebeziumEngine;
import io.debezium.transforms.ExtractNewRecordState;
import java.util.Base64;
import java.util.Map;
import java.util.Properties;
import java.util.StringJoiner;
import org.apache.kafka.connect.json.JsonConverter;
import org.apache.kafka.connect.source.SourceRecord;
import org.apache.kafka.connect.storage.SimpleHeaderConverter;

/**
 * Runs Debezium's embedded engine on the settings in its standard input, and prints each change in the three forms
 * that Kafka Connect is usually set to write. A line has a topic, a key, a value and NAME:VALUE for each header.
 */
public class Capture {
  public static void main(String[] arguments) throws Exception {
    var settings = new Properties();
    settings.load(System.in);
    JsonConverter wrapped = converter(true), bare = converter(false);
    var unwrap = new ExtractNewRecordState<SourceRecord>();
    unwrap.configure(Map.of("delete.tombstone.handling.mode", "rewrite-with-tombstone"));
    DebeziumEngine.create(Connect.class)
        .using(settings)
        .using((succeeded, message, error) -> {
          System.err.println(message + " " + error);
          System.exit(succeeded ? 0 : 1);
        })
        .notifying(change -> {
          print("wrapped", wrapped, change.value());
          print("bare", bare, change.value());
          print("unwrapped", wrapped, unwrap.apply(change.value()));
        })
        .build()
        .run();
  }

  static JsonConverter converter(boolean withSchemas) {
    var converter = new JsonConverter();
    converter.configure(Map.of("schemas.enable", withSchemas), false);
    return converter;
  }

  static void print(String form, JsonConverter converter, SourceRecord record) {
    var topic = record.topic();
    var line = new StringJoiner(" ").add(form + "." + topic);
    line.add(base64(converter.fromConnectData(topic, record.keySchema(), record.key())));
    line.add(base64(converter.fromConnectData(topic, record.valueSchema(), record.value())));
    for (var header : record.headers()) {
      var value = new SimpleHeaderConverter().fromConnectHeader(topic, header.key(), header.schema(), header.value());
      line.add(header.key() + ":" + base64(value));
    }
    System.out.println(line);
  }

  static String base64(byte[] data) {
    return data == null ? "-" : Base64.getEncoder().encodeToString(data);
  }
}
