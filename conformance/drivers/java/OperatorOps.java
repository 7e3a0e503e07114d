import dev.dlock.Claim;
import dev.dlock.Client;
import dev.dlock.Metrics;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.stream.StreamSupport;

/** The ops that an operator's tools would use. */
record OperatorOps(Driver driver, Client client) {
  /** Returns the reply's {@code result}. */
  Object obey() {
    String name = driver.text("name");
    return switch (driver.text("op")) {
      case "inspect" -> {
        var claims =
            driver.blocking ? client.inspect(name) : Driver.await(client.inspectAsync(name));
        yield claims.stream().map(OperatorOps::claim).toList();
      }
      case "list" -> StreamSupport.stream(client.list(name).spliterator(), false).toList();
      case "revoke" -> revoke(name, driver.integer("token"));
      case "metrics" -> metrics(client.metrics());
      default -> throw new IllegalArgumentException("unknown op " + driver.text("op"));
    };
  }

  private boolean revoke(String name, long token) {
    if (driver.line.get("now") instanceof Boolean now) {
      return driver.blocking
          ? client.revoke(name, token, now)
          : Driver.await(client.revokeAsync(name, token, now));
    }
    return driver.blocking
        ? client.revoke(name, token)
        : Driver.await(client.revokeAsync(name, token));
  }

  private static Object claim(Claim it) {
    var fields = new HashMap<String, Object>();
    fields.put("granted", it.granted());
    fields.put("shared", it.shared());
    fields.put("limit", it.limit().isPresent() ? it.limit().getAsInt() : null);
    fields.put("token", it.token().isPresent() ? it.token().getAsLong() : null);
    fields.put("revoked", it.revoked());
    fields.put("foreign", it.foreign().orElse(null));
    fields.put("host", it.host().orElse(null));
    fields.put("pid", it.pid().isPresent() ? it.pid().getAsLong() : null);
    fields.put("language", it.language().orElse(null));
    fields.put("label", it.label().orElse(null));
    fields.put("age", it.age().map(OperatorOps::seconds).orElse(null));
    fields.put("remaining", it.remaining().map(OperatorOps::seconds).orElse(null));
    return fields;
  }

  private static Object metrics(Metrics it) {
    return Map.of(
        "grants", it.grants(),
        "waits", it.waits(),
        "timeouts", it.timeouts(),
        "losses", it.losses(),
        "renewal_failures", it.renewalFailures(),
        "wait", histogram(it.waitTime()),
        "hold", histogram(it.holdTime()));
  }

  private static Object histogram(Metrics.Histogram it) {
    var counts = it.buckets().stream().map(Metrics.Bucket::count).toList();
    return Map.of("counts", counts, "sum", seconds(it.sum()));
  }

  private static double seconds(Duration duration) {
    return duration.toNanos() / 1e9;
  }
}
