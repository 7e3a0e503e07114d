package dev.dlock;

import java.lang.ref.Reference;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.OptionalLong;
import java.util.concurrent.CompletableFuture;
import java.util.function.LongUnaryOperator;
import java.util.stream.Stream;

/** The methods of {@link Client} for an operator's tools. As in {@link Recipes}, none is final. */
abstract sealed class Operations permits Recipes {
  /** Makes a native call from the client's handle. */
  abstract long call(LongUnaryOperator make);

  /**
   * Reads who holds a lock, and who waits for it.
   *
   * @param name the lock's name
   * @return the first 1,000 claims: holders, and then waiters in their order
   * @throws DlockException.Cancelled if the thread is interrupted
   */
  public List<Claim> inspect(String name) {
    return claims(Calls.awaitUnchecked(inspectCall(name)));
  }

  /**
   * {@return the first 1,000 claims on a lock: holders, and then waiters in their order}
   *
   * @param name the lock's name
   */
  public CompletableFuture<List<Claim>> inspectAsync(String name) {
    return new CallFuture<>(Operations::claims).start(() -> inspectCall(name));
  }

  /**
   * Lists the locks in use. Each loop starts afresh, blocks for a page when it needs one, and
   * leaves nothing to close. An interrupt ends it with {@link DlockException.Cancelled}.
   *
   * @param prefix what the names start with, which may be empty
   * @return the names, in no order; one that comes or goes meanwhile may be missed, or given twice
   */
  public Iterable<String> list(String prefix) {
    Arguments.required("the prefix", prefix);
    return () ->
        Stream.iterate(page(prefix, null), Objects::nonNull, last -> pageAfter(prefix, last))
            .flatMap(page -> page.names().stream())
            .iterator();
  }

  /**
   * Takes a lock from a holder. Its renewals are refused, and the next in line is granted once it
   * has been told or its lease has run out.
   *
   * @param name the lock's name
   * @param token the holder's token
   * @return whether there was such a holder
   * @throws DlockException.Cancelled if the thread is interrupted; the revocation may still land
   */
  public boolean revoke(String name, long token) {
    return revoke(name, token, false);
  }

  /**
   * Like {@link #revoke(String, long)}, but can skip the wait for the holder.
   *
   * @param name the lock's name
   * @param token the holder's token
   * @param now grants the next at once, while the old holder may still believe that it holds
   * @return whether there was such a holder
   */
  public boolean revoke(String name, long token, boolean now) {
    return found(Calls.awaitUnchecked(revokeCall(name, token, now)));
  }

  /**
   * Like {@link #revoke(String, long)}, without blocking.
   *
   * @param name the lock's name
   * @param token the holder's token
   * @return whether there was such a holder
   */
  public CompletableFuture<Boolean> revokeAsync(String name, long token) {
    return revokeAsync(name, token, false);
  }

  /**
   * Like {@link #revoke(String, long, boolean)}, without blocking.
   *
   * @param name the lock's name
   * @param token the holder's token
   * @param now grants the next at once, while the old holder may still believe that it holds
   * @return whether there was such a holder
   */
  public CompletableFuture<Boolean> revokeAsync(String name, long token, boolean now) {
    return new CallFuture<>(Operations::found).start(() -> revokeCall(name, token, now));
  }

  /**
   * Takes a snapshot, which asks nothing of the store.
   *
   * @return the client's figures, which are zero once it is closed
   */
  public Metrics metrics() {
    try {
      Native.Metrics it = Native.clientMetrics(((Client) this).handle);
      return new Metrics(
          it.grants(),
          it.waits(),
          it.timeouts(),
          it.losses(),
          it.renewalFailures(),
          histogram(it.waitTime()),
          histogram(it.holdTime()));
    } finally {
      Reference.reachabilityFence(this);
    }
  }

  private long inspectCall(String name) {
    return call(client -> Native.clientInspect(client, name));
  }

  private long revokeCall(String name, long token, boolean now) {
    return call(client -> Native.clientRevoke(client, name, token, now));
  }

  private Native.Page page(String prefix, String cursor) {
    return Calls.awaitUnchecked(call(client -> Native.clientList(client, prefix, cursor))).page();
  }

  private Native.Page pageAfter(String prefix, Native.Page last) {
    return last.next() == null ? null : page(prefix, last.next());
  }

  private static boolean found(Native.Outcome outcome) {
    return outcome.number() == 1;
  }

  private static List<Claim> claims(Native.Outcome outcome) {
    return outcome.claims().stream().map(Operations::claim).toList();
  }

  private static Claim claim(Native.Claim it) {
    return new Claim(
        it.granted(),
        it.shared(),
        it.limit() == null ? OptionalInt.empty() : OptionalInt.of(it.limit()),
        it.token() == null ? OptionalLong.empty() : OptionalLong.of(it.token()),
        it.revoked(),
        Optional.ofNullable(it.foreign()),
        Optional.ofNullable(it.host()),
        it.pid() == null ? OptionalLong.empty() : OptionalLong.of(it.pid()),
        Optional.ofNullable(it.language()),
        Optional.ofNullable(it.label()),
        Optional.ofNullable(it.age()).map(Operations::duration),
        Optional.ofNullable(it.remaining()).map(Operations::duration));
  }

  private static Metrics.Histogram histogram(Native.Histogram histogram) {
    var buckets =
        histogram.buckets().stream().map(it -> new Metrics.Bucket(it.bound(), it.count()));
    return new Metrics.Histogram(buckets.toList(), histogram.count(), duration(histogram.sum()));
  }

  /** In two parts, since the total of many holds can pass the 292 years that nanoseconds reach. */
  private static Duration duration(double seconds) {
    return Duration.ofSeconds((long) seconds, Math.round(seconds % 1 * 1e9));
  }
}
