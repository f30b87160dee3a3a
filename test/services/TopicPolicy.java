import java.util.Map;
import org.apache.kafka.common.errors.PolicyViolationException;
import org.apache.kafka.server.policy.CreateTopicPolicy;

/** Refuses topic settings, as a managed Kafka does. A topic whose name holds "_no_KEY_" may not set KEY. */
public class TopicPolicy implements CreateTopicPolicy {
  public void validate(RequestMetadata request) {
    for (String key : request.configs().keySet()) {
      if (request.topic().contains("_no_" + key + "_")) throw new PolicyViolationException(key + " cannot be set");
    }
  }

  public void configure(Map<String, ?> configs) {}

  public void close() {}
}
