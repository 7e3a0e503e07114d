package dev.dlock;

/** Reaches the package-private export that forces a panic. */
public final class Panics {
  private Panics() {}

  public static void force(Client client) {
    Native.clientForcePanic(client.handle);
  }
}
