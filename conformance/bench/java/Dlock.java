import dev.dlock.AcquireOptions;
import dev.dlock.Client;
import dev.dlock.Lease;
import java.time.Duration;
import java.util.concurrent.CompletionStage;

record Dlock(String url, Client client) implements Contender {
  private static final AcquireOptions READING = new AcquireOptions().shared();
  private static final AcquireOptions PERMIT = new AcquireOptions().limit(PERMITS);

  Dlock(String url) {
    this(url, Client.connect(url));
  }

  @Override
  public Cycle cycle(String feature, String name) {
    return switch (feature) {
      case "shared" -> () -> client.acquire(name, READING);
      case "permits" -> () -> client.acquire(name, PERMIT);
      case "lock_all" -> () -> client.lockAll(Contender.three(name));
      case "once" -> () -> client.once(name, Duration.ofMinutes(1)).orElse(null);
      case "election" -> () -> client.election(name).campaign("me");
      case "inspect" -> Contender.steps(() -> client.inspect(name));
      case "connect" -> () -> Client.connect(url);
      case "cell" -> {
        var cell = client.cell(name);
        yield Contender.steps(() -> cell.updateText(old -> Contender.next(old.orElse(null))));
      }
      case "latch" -> {
        var latch = client.latch(name, 1);
        yield Contender.steps(latch::countDown, latch::await, latch::delete);
      }
      default -> Contender.of(feature, client.getLock(name));
    };
  }

  @Override
  public CompletionStage<?> future(String name, long owner) {
    return client.acquireAsync(name).thenCompose(Lease::releaseAsync);
  }
}
