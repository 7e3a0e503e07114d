import dev.dlock.Cell;
import dev.dlock.Client;
import dev.dlock.Election;
import dev.dlock.Latch;
import dev.dlock.Stripes;
import dev.dlock.WriteOptions;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import java.util.function.Supplier;

/** The ops for cells, elections, latches and stripes. */
record RecipeOps(Driver driver, Client client) {
  private interface Step {
    void run() throws InterruptedException;
  }

  /** Returns the reply's {@code result}. */
  Object obey() throws InterruptedException {
    String name = driver.text("name");
    String value = driver.text("value");
    String key = driver.text("key");
    Cell cell = client.cell(name);
    Election election = client.election(name);
    return switch (driver.text("op")) {
      case "get" -> entry(either(cell::get, cell::getAsync));
      case "set" ->
          either(() -> cell.set(value, conditions()), () -> cell.setAsync(value, conditions()));
      case "delete" -> run(() -> cell.delete(conditions()), () -> cell.deleteAsync(conditions()));
      case "increment" ->
          cell.updateText(old -> Long.toString(Long.parseLong(old.orElse("0")) + 1));
      case "watch" -> follow(cell.watch(), RecipeOps::entry);
      case "observe" -> follow(election.observe(), RecipeOps::leader);
      case "leader" -> leader(either(election::leader, election::leaderAsync));
      case "count_down" ->
          key == null
              ? either(latch()::countDown, latch()::countDownAsync)
              : either(() -> latch().countDown(key), () -> latch().countDownAsync(key));
      case "latch_remaining" -> either(latch()::remaining, latch()::remainingAsync);
      case "latch_wait" -> {
        if (!driver.line.containsKey("timeout")) {
          yield run(latch()::await, latch()::awaitAsync);
        }
        var timeout = driver.duration("timeout");
        yield run(() -> latch().await(timeout), () -> latch().awaitAsync(timeout));
      }
      case "latch_delete" -> run(latch()::delete, latch()::deleteAsync);
      case "stripe" -> Stripes.stripe(name, key, Math.toIntExact(driver.integer("stripes")));
      default -> throw new IllegalArgumentException("unknown op " + driver.text("op"));
    };
  }

  private <T> T either(Supplier<T> blocking, Supplier<CompletableFuture<T>> future) {
    return driver.blocking ? blocking.get() : Driver.await(future.get());
  }

  private Void run(Step blocking, Supplier<CompletableFuture<Void>> future)
      throws InterruptedException {
    if (!driver.blocking) {
      return Driver.await(future.get());
    }
    blocking.run();
    return null;
  }

  private Latch latch() {
    return client.latch(driver.text("name"), Math.toIntExact(driver.integer("count")));
  }

  private WriteOptions conditions() {
    var options = new WriteOptions();
    if (driver.line.containsKey("if_version")) {
      options = options.ifVersion(driver.integer("if_version"));
    }
    return driver.line.containsKey("token") ? options.token(driver.integer("token")) : options;
  }

  private <T> Void follow(Iterable<T> items, Function<T, Object> show) {
    var line = new HashMap<String, Object>(Map.of("seen", driver.id));
    for (T item : items) {
      line.put("item", show.apply(item));
      System.out.println(Json.write(line));
    }
    throw new AssertionError("the items came to an end");
  }

  private static Object entry(Optional<Cell.Entry> entry) {
    return entry
        .map(it ->
            Map.of(
                "value",
                it.text(),
                "version",
                it.version(),
                "written",
                it.written().toEpochMilli() / 1e3))
        .orElse(null);
  }

  private static Object leader(Optional<Election.Leader> leader) {
    return leader.map(it -> Map.of("value", it.value(), "token", it.token())).orElse(null);
  }
}
