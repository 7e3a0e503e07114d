import static java.nio.charset.StandardCharsets.UTF_8;

import dev.dlock.AcquireOptions;
import dev.dlock.Client;
import dev.dlock.ClientOptions;
import dev.dlock.Credentials;
import dev.dlock.DlockException;
import dev.dlock.Lease;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutionException;

/**
 * The Java driver. Each line runs on a thread of its own. Those with odd ids use the blocking API,
 * and the others futures, so that the scenarios cover both.
 */
final class Driver extends Thread {
  private static final Map<Long, Client> CLIENTS = new ConcurrentHashMap<>();
  private static final Map<Long, Lease> LEASES = new ConcurrentHashMap<>();
  private static final Map<Long, Driver> RUNNING = new ConcurrentHashMap<>();

  final Map<String, Object> line;
  final long id;
  final boolean blocking;

  private Driver(Map<String, Object> line) {
    this.line = line;
    this.id = integer("id");
    this.blocking = id % 2 == 1;
    setDaemon(true);
  }

  public static void main(String[] arguments) throws IOException {
    // Loads the library, so that this is not counted in the time of the first op.
    Client.create("memory:").close();
    var lines = new BufferedReader(new InputStreamReader(System.in, UTF_8));
    for (String text; (text = lines.readLine()) != null; ) {
      var driver = new Driver(Json.parse(text));
      RUNNING.put(driver.id, driver);
      driver.start();
    }
  }

  @Override
  public void run() {
    double started = now();
    var reply = new HashMap<String, Object>();
    try {
      reply.putAll(obey());
    } catch (DlockException error) {
      reply.putAll(Map.of("error", error.kind(), "message", error.getMessage()));
    } catch (InterruptedException | CancellationException cancelled) {
      reply.putAll(Map.of("error", "Cancelled", "message", "cancelled"));
    }
    RUNNING.remove(id);
    reply.putAll(Map.of("id", id, "started", started, "at", now()));
    System.out.println(Json.write(reply));
  }

  private Map<String, Object> obey() throws InterruptedException {
    Client client = line.containsKey("client") ? CLIENTS.get(integer("client")) : null;
    Lease lease = line.containsKey("lease") ? LEASES.get(integer("lease")) : null;
    switch (text("op")) {
      case "connect" -> CLIENTS.put(id, connect(text("url")));
      case "acquire", "try", "once", "campaign" -> {
        return keep(acquire(client, text("name"), options()));
      }
      case "cancel" ->
          Optional.ofNullable(RUNNING.get(integer("call"))).ifPresent(Thread::interrupt);
      case "state" -> {
        return Map.of("valid", lease.valid(), "remaining", lease.remaining().toNanos() / 1e9);
      }
      case "check" -> lease.check();
      case "downgrade" -> downgrade(lease);
      case "release" -> release(lease);
      case "block" -> {
        for (double end = now() + (Double) line.get("seconds"); now() < end; ) {
          System.gc();
        }
      }
      case "close" -> close(client);
      case "inspect", "list", "revoke", "metrics" -> {
        return Map.of("result", new OperatorOps(this, client).obey());
      }
      default -> {
        return Collections.singletonMap("result", new RecipeOps(this, client).obey());
      }
    }
    return Map.of();
  }

  private Client connect(String url) {
    var options = new ClientOptions();
    String file = text("password_file");
    if (file != null) {
      options = options.credentials(() -> new Credentials(null, Files.readString(Path.of(file))));
    }
    return blocking ? Client.connect(url, options) : await(Client.connectAsync(url, options));
  }

  private Optional<Lease> acquire(Client client, String name, AcquireOptions options)
      throws InterruptedException {
    if (line.get("names") instanceof List<?> names) {
      return lockAll(client, names.stream().map(String.class::cast).toList(), options);
    }
    return switch (text("op")) {
      case "try" ->
          blocking
              ? client.tryAcquire(name, options)
              : await(client.tryAcquireAsync(name, options));
      case "once" -> {
        Duration cooldown = duration("cooldown");
        yield blocking
            ? client.once(name, cooldown, options)
            : await(client.onceAsync(name, cooldown, options));
      }
      case "campaign" -> {
        var election = client.election(name);
        String value = text("value");
        yield Optional.of(
            blocking
                ? election.campaign(value, options)
                : await(election.campaignAsync(value, options)));
      }
      default ->
          Optional.of(
              blocking ? client.acquire(name, options) : await(client.acquireAsync(name, options)));
    };
  }

  private Optional<Lease> lockAll(Client client, List<String> names, AcquireOptions options)
      throws InterruptedException {
    if (text("op").equals("try")) {
      return blocking
          ? client.tryLockAll(names, options)
          : await(client.tryLockAllAsync(names, options));
    }
    return Optional.of(
        blocking ? client.lockAll(names, options) : await(client.lockAllAsync(names, options)));
  }

  private Map<String, Object> keep(Optional<Lease> granted) {
    if (granted.isEmpty()) {
      return Collections.singletonMap("token", null);
    }
    Lease lease = granted.get();
    LEASES.put(id, lease);
    lease.onLost(() -> System.out.println(Json.write(Map.of("lost", id, "at", now()))));
    return Map.of("token", lease.token(), "tokens", lease.tokens());
  }

  private void downgrade(Lease lease) {
    if (blocking) {
      lease.downgrade();
    } else {
      await(lease.downgradeAsync());
    }
  }

  private void release(Lease lease) {
    if (line.get("wait").equals(false)) {
      lease.releaseAsync();
    } else if (blocking) {
      lease.release();
    } else {
      await(lease.releaseAsync());
    }
  }

  private void close(Client client) {
    if (blocking) {
      client.close();
    } else {
      await(client.closeAsync());
    }
  }

  private AcquireOptions options() {
    var options = new AcquireOptions();
    for (String name : line.keySet()) {
      options =
          switch (name) {
            case "timeout" -> options.timeout(duration(name));
            case "max_hold" -> options.maxHold(duration(name));
            case "shared" -> line.get(name).equals(true) ? options.shared() : options;
            case "limit" -> options.limit(Math.toIntExact(integer(name)));
            case "label" -> options.label(text(name));
            case "owner" -> options.owner(LEASES.get(integer(name)).owner());
            default -> options;
          };
    }
    return options;
  }

  /** Waits for {@code future}, and cancels it if this thread is interrupted. */
  static <T> T await(CompletableFuture<T> future) {
    try {
      return future.get();
    } catch (InterruptedException interrupt) {
      future.cancel(false);
      return await(future);
    } catch (ExecutionException error) {
      throw (DlockException) error.getCause();
    }
  }

  String text(String name) {
    return (String) line.get(name);
  }

  long integer(String name) {
    return ((Double) line.get(name)).longValue();
  }

  Duration duration(String name) {
    return Duration.ofNanos(Math.round((Double) line.get(name) * 1e9));
  }

  /** On Linux, {@code nanoTime} reads {@code CLOCK_MONOTONIC}. */
  private static double now() {
    return System.nanoTime() / 1e9;
  }
}
