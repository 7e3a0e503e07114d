import dev.dlock.Client;

/** Gives dlock two things to log: a collected lease, and a callback that throws. */
final class Warns {
  private Warns() {}

  public static void main(String[] arguments) throws InterruptedException {
    Client client = Client.connect("memory:");
    client.acquire("forgotten {0}");
    client.acquire("brief", Checks.BRIEF).onLost(() -> Integer.parseInt("careless"));
    System.gc();
    Thread.sleep(1500);
  }
}
