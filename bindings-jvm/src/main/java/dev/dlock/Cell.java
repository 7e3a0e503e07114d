package dev.dlock;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.ByteBuffer;
import java.nio.charset.CharacterCodingException;
import java.time.Instant;
import java.util.Arrays;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import java.util.stream.Stream;

/**
 * A versioned value of up to 64 KiB, which is only as durable as its store.
 *
 * <p>An interrupt ends a blocking call with {@link DlockException.Cancelled}. After that, a
 * cancelled future or {@link DlockException.Unavailable}, a write may have landed, once.
 */
public final class Cell {
  /**
   * A cell's value at one version.
   *
   * @param value the bytes, which are the caller's to keep
   * @param version positive, and above all the cell's earlier versions, even across a delete
   * @param written when it was written, on the store's clock
   */
  public record Entry(byte[] value, long version, Instant written) {
    /**
     * {@return the value as text}
     *
     * @throws DlockException.InvalidArgument if it is not UTF-8
     */
    public String text() {
      return decode(value);
    }

    @Override
    public boolean equals(Object other) {
      return other instanceof Entry entry
          && entry.version == version
          && Arrays.equals(entry.value, value)
          && Objects.equals(entry.written, written);
    }

    @Override
    public int hashCode() {
      return Long.hashCode(version);
    }

    @Override
    public String toString() {
      return "Entry[" + value.length + " bytes, version " + version + ", written " + written + "]";
    }
  }

  private final Client client;
  private final String name;

  Cell(Client client, String name) {
    this.client = client;
    this.name = Arguments.required("the cell name", name);
  }

  /** {@return the entry, or nothing if the cell has no value} */
  public Optional<Entry> get() {
    return entry(Calls.awaitUnchecked(getCall()));
  }

  /** {@return the entry, or nothing if the cell has no value} */
  public CompletableFuture<Optional<Entry>> getAsync() {
    return new CallFuture<>(Cell::entry).start(this::getCall);
  }

  /**
   * Writes bytes.
   *
   * @param value the new value
   * @return the new version
   */
  public long set(byte[] value) {
    return set(value, WriteOptions.NONE);
  }

  /**
   * Writes text.
   *
   * @param value the new value, which is stored as UTF-8
   * @return the new version
   */
  public long set(String value) {
    return set(value, WriteOptions.NONE);
  }

  /**
   * Writes bytes, if the conditions hold.
   *
   * @param value the new value
   * @param options the conditions
   * @return the new version
   * @throws DlockException.Conflict if one does not hold
   */
  public long set(byte[] value, WriteOptions options) {
    return Calls.awaitUnchecked(setCall(value, options)).number();
  }

  /**
   * Writes text, if the conditions hold.
   *
   * @param value the new value, which is stored as UTF-8
   * @param options the conditions
   * @return the new version
   * @throws DlockException.Conflict if one does not hold
   */
  public long set(String value, WriteOptions options) {
    return set(Arguments.utf8("the value", value), options);
  }

  /**
   * {@return the new version, once the bytes are written}
   *
   * @param value the new value
   */
  public CompletableFuture<Long> setAsync(byte[] value) {
    return setAsync(value, WriteOptions.NONE);
  }

  /**
   * {@return the new version, once the text is written}
   *
   * @param value the new value, which is stored as UTF-8
   */
  public CompletableFuture<Long> setAsync(String value) {
    return setAsync(value, WriteOptions.NONE);
  }

  /**
   * {@return the new version, once the bytes are written}
   *
   * @param value the new value
   * @param options the conditions
   */
  public CompletableFuture<Long> setAsync(byte[] value, WriteOptions options) {
    return new CallFuture<>(Native.Outcome::number).start(() -> setCall(value, options));
  }

  /**
   * {@return the new version, once the text is written}
   *
   * @param value the new value, which is stored as UTF-8
   * @param options the conditions
   */
  public CompletableFuture<Long> setAsync(String value, WriteOptions options) {
    return new CallFuture<>(Native.Outcome::number)
        .start(() -> setCall(Arguments.utf8("the value", value), options));
  }

  /** Removes the value and the fence, so that nothing is left of the cell. */
  public void delete() {
    delete(WriteOptions.NONE);
  }

  /**
   * Removes the value, if the conditions hold. With a token, the cell keeps its fence.
   *
   * @param options the conditions; a cell without a value meets any {@code ifVersion}
   * @throws DlockException.Conflict if one does not hold
   */
  public void delete(WriteOptions options) {
    Calls.awaitUnchecked(writeCall(null, options));
  }

  /** {@return the store's answer to a {@link #delete()}} */
  public CompletableFuture<Void> deleteAsync() {
    return deleteAsync(WriteOptions.NONE);
  }

  /**
   * {@return the store's answer to a {@link #delete(WriteOptions)}}
   *
   * @param options the conditions
   */
  public CompletableFuture<Void> deleteAsync(WriteOptions options) {
    return new CallFuture<Void>(none -> null).start(() -> writeCall(null, options));
  }

  /**
   * Replaces the value with what {@code function} makes of it.
   *
   * @param function runs on the calling thread, and again whenever another writer came first; if it
   *     throws, nothing is written
   * @return the new version
   */
  public long update(Function<Optional<byte[]>, byte[]> function) {
    Arguments.required("the function", function);
    Native.Outcome outcome = Calls.awaitUnchecked(getCall());
    while (outcome.number() == null) {
      Optional<Entry> seen = entry(outcome);
      byte[] value =
          Arguments.required("the function's result", function.apply(seen.map(Entry::value)));
      outcome =
          Calls.awaitUnchecked(
              client.call(handle -> Native.cellOffer(handle, name, version(seen), value)));
    }
    return outcome.number();
  }

  /**
   * Like {@link #update}, for text.
   *
   * @param function makes the new value from the old
   * @return the new version
   * @throws DlockException.InvalidArgument if the old value is not UTF-8
   */
  public long updateText(Function<Optional<String>, String> function) {
    Arguments.required("the function", function);
    return update(
        old -> Arguments.utf8("the function's result", function.apply(old.map(Cell::decode))));
  }

  /**
   * Follows the cell. A loop blocks between changes, and ends only with a {@code break} or an
   * exception. It always comes to the current value, and may skip some on the way.
   *
   * @return what {@link #get} returns when a loop starts, and then after each change
   */
  public Iterable<Optional<Entry>> watch() {
    return () -> Stream.iterate(get(), this::changed).iterator();
  }

  @Override
  public String toString() {
    return "Cell[" + name + "]";
  }

  private Optional<Entry> changed(Optional<Entry> last) {
    return entry(
        Calls.awaitUnchecked(
            client.call(handle -> Native.cellChanged(handle, name, version(last)))));
  }

  private long getCall() {
    return client.call(handle -> Native.cellGet(handle, name));
  }

  private long setCall(byte[] value, WriteOptions options) {
    return writeCall(Arguments.required("the value", value), options);
  }

  /** Deletes if {@code value} is null. */
  private long writeCall(byte[] value, WriteOptions options) {
    Arguments.required("options", options);
    return client.call(
        handle -> Native.cellWrite(handle, name, value, options.ifVersion, options.token));
  }

  private static Optional<Entry> entry(Native.Outcome outcome) {
    return Optional.ofNullable(outcome.entry())
        .map(it -> new Entry(it.value(), it.version(), Instant.ofEpochMilli(it.written())));
  }

  private static long version(Optional<Entry> entry) {
    return entry.map(Entry::version).orElse(0L);
  }

  /** Strict, or an update would write replacement characters over the bytes that it misread. */
  private static String decode(byte[] value) {
    try {
      return UTF_8.newDecoder().decode(ByteBuffer.wrap(value)).toString();
    } catch (CharacterCodingException malformed) {
      throw new DlockException.InvalidArgument("the cell's value is not UTF-8");
    }
  }
}
