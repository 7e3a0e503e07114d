import dev.dlock.AcquireOptions;
import dev.dlock.Client;
import dev.dlock.ClientOptions;
import dev.dlock.DlockException;
import java.time.Duration;
import java.time.temporal.ChronoUnit;
import java.util.List;

/** Text, options and bad input. */
final class ArgumentChecks extends Checks {
  private static final AcquireOptions NONE = new AcquireOptions();

  public void textCrossesAsRealUtf8() throws Exception {
    // JNI's own encoding would make this 768 bytes.
    String name = "🔒".repeat(128);
    client.acquire(name, NONE.label("é🙂"));
    fails(DlockException.Timeout.class, name, () -> rival.acquire(name, Duration.ZERO));
    fails(DlockException.Timeout.class, "é🙂", () -> rival.acquire(name, Duration.ZERO));
    invalid("513 bytes", () -> client.acquire(name + "x"));
    invalid("NUL", () -> client.acquire("a\0b"));
    invalid("\"🙂\"", () -> Client.create("memory:", new ClientOptions().set("🙂", "")));
  }

  public void aLoneSurrogateIsRefused() {
    for (String text : List.of("\ud83d", "a\udd12", "\udd12\ud83d", "\ud83d🔒")) {
      invalid("the lock name has a lone surrogate", () -> client.acquire(text));
      invalid("the label has a lone surrogate", () -> client.acquire("job", NONE.label(text)));
      invalid("the address has a lone surrogate", () -> Client.create("memory:" + text));
    }
  }

  public void aNullIsNamed() {
    invalid("the lock name is null", () -> client.acquire(null));
    invalid("the lock name is null", () -> client.getLock(null));
    invalid("the lock name is null", () -> result(client.acquireAsync(null)));
    invalid("options is null", () -> client.tryAcquire("job", null));
    invalid("options is null", () -> result(Client.connectAsync("memory:", null)));
    invalid("timeout is null", () -> client.acquire("job", (Duration) null));
    invalid("owner is null", () -> NONE.owner(null));
    invalid("password is null", () -> new ClientOptions().password(null));
    invalid("the action is null", () -> client.withLock("job", null));
    invalid("the callback is null", () -> client.acquire("job").onLost(null));
  }

  public void aValueOutOfRangeIsRefused() {
    var forever = ChronoUnit.FOREVER.getDuration();
    for (var duration : List.of(Duration.ofNanos(-1), Duration.ofDays(36_500), forever)) {
      invalid("timeout must be", () -> client.acquire("job", duration));
      invalid("max_hold must be", () -> client.acquire("job", NONE.maxHold(duration)));
      invalid("ttl must be", () -> Client.create("memory:", new ClientOptions().ttl(duration)));
    }
    invalid(
        "max_hold must be", () -> client.acquire("job", NONE.maxHold(Duration.ofNanos(400_000))));
    invalid("limit must be", () -> client.acquire("job", NONE.limit(-1)));
    invalid("not both", () -> client.acquire("job", NONE.shared().limit(2)));
    invalid("neither shared nor limit", () -> client.getReadWriteLock("job", NONE.limit(2)));
    invalid("is \"ttl\"", () -> Client.create("memory:", new ClientOptions().set("tll", "2s")));
  }

  public void clientOptionsWinOverTheAddress() throws Exception {
    var options = new ClientOptions().prefix("app:").ttl(Duration.ofSeconds(2));
    try (var prefixed = Client.connect(System.getenv("DLOCK_URL") + "&ttl=60s", options)) {
      expect(prefixed.acquire("job").remaining().toSeconds() < 2);
      expectBusy("app:job");
    }
    try (var apart = Client.connect(null, new ClientOptions().set("db", "1"))) {
      apart.acquire("job");
      expectFree("job");
    }
  }

  public void aPasswordIsNeverShown() {
    var options = new ClientOptions().username("nobody").password("hunter2");
    Client lazy = Client.create(null, options);
    var denied = fails(DlockException.Denied.class, "", () -> lazy.acquire("job"));
    equal("Denied", denied.kind());
    expect(lazy.toString().contains("127.0.0.1"));
    expect(!(lazy + " " + options + " " + denied).contains("hunter2"));
  }
}
