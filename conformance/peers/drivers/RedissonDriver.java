import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import org.redisson.Redisson;
import org.redisson.api.RLock;
import org.redisson.api.RedissonClient;
import org.redisson.config.Config;

/** A driver for Redisson's {@code RLock}, at its defaults: connect, acquire, state and release. */
final class RedissonDriver {
  private static final Map<Object, RLock> LOCKS = new ConcurrentHashMap<>();
  private static volatile RedissonClient client;

  private RedissonDriver() {}

  private static Map<String, Object> obey(Map<String, Object> line) throws InterruptedException {
    switch ((String) line.get("op")) {
      case "connect" -> {
        var config = new Config();
        config.useSingleServer().setAddress((String) line.get("url"));
        client = Redisson.create(config);
      }
      case "acquire" -> {
        RLock lock = client.getLock((String) line.get("name"));
        if (lock.tryLock(((Number) line.get("timeout")).longValue(), TimeUnit.SECONDS)) {
          LOCKS.put(line.get("id"), lock);
          return Map.of("token", 0);
        }
      }
      case "state" -> {
        return Map.of("valid", LOCKS.get(line.get("lease")).isHeldByCurrentThread());
      }
      default -> LOCKS.get(line.get("lease")).unlock();
    }
    return Map.of();
  }

  private static void answer(Map<String, Object> line) {
    var reply = new HashMap<>(Map.of("id", line.get("id"), "started", System.nanoTime() / 1e9));
    try {
      reply.putAll(obey(line));
    } catch (InterruptedException | RuntimeException error) {
      reply.put("error", error.getClass().getSimpleName());
    }
    reply.put("at", System.nanoTime() / 1e9);
    System.out.println(Json.write(reply));
  }

  public static void main(String[] arguments) throws IOException {
    // A lock belongs to the thread that took it.
    var threads = new HashMap<Object, ExecutorService>();
    var lines = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
    for (String text = lines.readLine(); text != null; text = lines.readLine()) {
      var line = Json.parse(text);
      Object key = line.getOrDefault("lease", line.get("id"));
      threads
          .computeIfAbsent(key, unused -> Executors.newSingleThreadExecutor())
          .execute(() -> answer(line));
    }
  }
}
