import dev.dlock.AcquireOptions;
import dev.dlock.Cell;
import dev.dlock.Client;
import dev.dlock.DlockException;
import dev.dlock.Election;
import dev.dlock.Lease;
import dev.dlock.Stripes;
import dev.dlock.WriteOptions;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Random;

/** What is particular to Java in the recipes. Each check costs two JVMs, so there are few. */
final class RecipeChecks extends Checks {
  private final Cell cell = client.cell("stock");

  public void valuesAndArgumentsCross() throws Exception {
    bytesAndText();
    updates();
    tokens();
    badArguments();
    equal("user:8", Stripes.stripe("user", 42, 64));
    // The method is declared in a class that is not public.
    expect(Client.class.getMethod("cell", String.class).invoke(client, "stock") instanceof Cell);
  }

  public void loopsFollowAndWaitsEndOnAnInterrupt() throws Exception {
    var entries = cell.watch().iterator();
    equal(Optional.empty(), entries.next());
    rival.cell("stock").set("1");
    equal("1", entries.next().orElseThrow().text());

    var election = client.election("b");
    var leaders = election.observe().iterator();
    equal(Optional.empty(), leaders.next());
    Lease leading = rival.election("b").campaign("them");
    equal(Optional.of(new Election.Leader("them", leading.token())), leaders.next());

    var loops = List.of(start(entries::next), start(leaders::next));
    var waits =
        List.of(
            start(() -> client.lockAll(List.of("a", "b"))),
            start(() -> election.campaign("us")),
            waiting(() -> {
              client.latch("gate", 1).await();
              return null;
            }));
    loops.forEach(loop -> loop.thread().interrupt());
    waits.forEach(wait -> wait.thread().interrupt());
    loops.forEach(loop -> fails(DlockException.Cancelled.class, "", () -> result(loop.result())));
    waits.forEach(wait -> fails(InterruptedException.class, "", () -> result(wait.result())));
    leading.release();
    expectFree("a");
    expectFree("b");

    Lease writer = client.acquire("a");
    Thread.currentThread().interrupt();
    fails(DlockException.Cancelled.class, "", writer::downgrade);
    expect(Thread.interrupted());
    rival.acquire("a", new AcquireOptions().shared().timeout(PATIENCE));
  }

  private void bytesAndText() throws Exception {
    var bytes = new byte[64 * 1024];
    new Random(1).nextBytes(bytes);
    long version = cell.set(bytes);
    Cell.Entry entry = cell.get().orElseThrow();
    equal(new Cell.Entry(bytes, version, entry.written()), entry);
    expect(Duration.between(entry.written(), Instant.now()).abs().compareTo(PATIENCE) < 0);
    invalid("not UTF-8", () -> cell.updateText(Optional::orElseThrow));
    for (String text : List.of("", "é\0🙂")) {
      result(cell.setAsync(text));
      equal(text, result(cell.getAsync()).orElseThrow().text());
    }
    cell.delete();
  }

  private void updates() {
    var seen = new ArrayList<Optional<String>>();
    Thread caller = Thread.currentThread();
    cell.updateText(old -> {
      equal(caller, Thread.currentThread());
      seen.add(old);
      if (old.isEmpty()) {
        rival.cell("stock").set("theirs");
      }
      return old.orElse("") + "!";
    });
    equal(List.of(Optional.empty(), Optional.of("theirs")), seen);
    fails(
        NumberFormatException.class,
        "",
        () -> cell.updateText(old -> "" + Long.valueOf(old.get())));
    invalid("the function's result is null", () -> cell.update(old -> null));
    equal("theirs!", cell.get().orElseThrow().text());
  }

  private void tokens() throws Exception {
    Lease lease = client.lockAll(List.of("z", "a", "z"));
    lease.release();
    equal("z", lease.name());
    equal(List.of("z", "a"), List.copyOf(lease.tokens().keySet()));
    equal(lease.token(), lease.tokens().get("z"));
    fails(DlockException.LockLost.class, "released", lease::downgrade);
    fails(DlockException.LockLost.class, "released", () -> result(lease.downgradeAsync()));
    Lease single = client.acquire("z");
    equal(Map.of("z", single.token()), single.tokens());
  }

  private void badArguments() {
    invalid("no lock names", () -> client.tryLockAll(List.of()));
    invalid("a lock name is null", () -> client.lockAll(Arrays.asList("a", null)));
    var noNames = client.lockAllAsync(null);
    invalid("the name list is null", () -> result(noNames));
    invalid("the value is null", () -> cell.set((byte[]) null));
    invalid("the value has a lone surrogate", () -> cell.set("\ud83d"));
    invalid("a version cannot be negative", () -> cell.set("", new WriteOptions().ifVersion(-1)));
    invalid("a token cannot be negative", () -> cell.delete(new WriteOptions().token(-1)));
    invalid("cooldown must be", () -> client.once("job", Duration.ofSeconds(-1)));
    invalid("count must be", () -> client.latch("gate", -1).remaining());
    invalid("the key is null", () -> client.latch("gate", 1).countDown(null));
    invalid("stripes must be", () -> Stripes.stripe("user", "key", 0));
  }
}
