package dev.dlock;

/**
 * The conditions of a write to a {@link Cell}, which throws {@link DlockException.Conflict} unless
 * all hold. An instance never changes: each method returns a new one.
 *
 * <pre>{@code
 * cell.set(value, new WriteOptions().token(lease.token()));
 * }</pre>
 */
public final class WriteOptions {
  static final WriteOptions NONE = new WriteOptions();

  final Long ifVersion;
  final Long token;

  /** Makes the options of a write without conditions. */
  public WriteOptions() {
    this(null, null);
  }

  private WriteOptions(Long ifVersion, Long token) {
    this.ifVersion = ifVersion;
    this.token = token;
  }

  /**
   * {@return options that write only if the cell has {@code version}}
   *
   * @param version an entry's version, or zero for a cell without a value
   */
  public WriteOptions ifVersion(long version) {
    return new WriteOptions(version, token);
  }

  /**
   * {@return options that write only if no higher token has}
   *
   * @param token an exclusive lease's token; use the same lock for all of a cell's writes
   */
  public WriteOptions token(long token) {
    return new WriteOptions(ifVersion, token);
  }
}
