package dev.dlock;

/** A fixed number of locks for any number of keys. */
public final class Stripes {
  private Stripes() {}

  /**
   * Names the lock that guards a key. The name is the same in every language and release.
   *
   * @param name what the locks' names start with
   * @param key what is to be guarded
   * @param stripes how many locks there are
   * @return {@code name}, a colon, and the CRC-32 of the key's UTF-8 modulo {@code stripes}
   */
  public static String stripe(String name, String key, int stripes) {
    Library.load();
    return Native.stripe(name, key, stripes);
  }

  /**
   * {@return the name of the lock that guards a key}
   *
   * @param name what the locks' names start with
   * @param key a number, which stands for its decimal digits
   * @param stripes how many locks there are
   */
  public static String stripe(String name, long key, int stripes) {
    return stripe(name, Long.toString(key), stripes);
  }
}
