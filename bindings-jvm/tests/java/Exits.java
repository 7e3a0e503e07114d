import dev.dlock.Client;
import dev.dlock.Lease;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ForkJoinWorkerThread;

/** {@code Exits HOW} ends without {@code close}, while it holds "job" and waits for "busy". */
final class Exits {
  private Exits() {}

  public static void main(String[] arguments) throws Exception {
    Client client = Client.connect();
    Lease lease = client.acquire("job");
    lease.onLost(() -> {});
    client.acquireAsync("busy");
    client.acquireAsync("barrier").thenCompose(Lease::releaseAsync).join();
    // The worker that completed that future must be seen to be idle.
    Thread.sleep(100);
    switch (arguments[0]) {
      case "return" -> {}
      case "exit" -> System.exit(0);
      case "halt" -> Runtime.getRuntime().halt(0);
      case "daemon" -> Checks.waiting(() -> client.acquire("busy"));
      case "parked" -> parkWithNoCarrier(lease);
      case "mid-call" -> cycleInTheBackground(client);
      case "exit-with-thread" -> {
        new Thread(Checks::hang).start();
        System.exit(0);
      }
      case "callback" -> {
        var entered = new CompletableFuture<Void>();
        client
            .acquire("brief", Checks.BRIEF)
            .onLost(() -> {
              entered.complete(null);
              Checks.hang();
            });
        entered.join();
      }
      case "hook" -> Runtime.getRuntime().addShutdownHook(new Thread(() -> work(client, lease)));
      default -> throw new IllegalArgumentException(arguments[0]);
    }
  }

  /** Idle carriers end after 30 seconds. Shutting their pool down saves that wait. */
  private static void parkWithNoCarrier(Lease lease) throws Exception {
    Checks.waiting(() -> {
      Checks.hang();
      return lease.token();
    });
    for (Thread thread : Thread.getAllStackTraces().keySet()) {
      if (thread instanceof ForkJoinWorkerThread carrier) {
        carrier.getPool().shutdownNow();
        carrier.join();
      }
    }
  }

  private static void cycleInTheBackground(Client client) throws Exception {
    for (int index = 0; index < 8; index++) {
      String name = "cycle" + index;
      Checks.start(() -> {
        while (true) {
          client.acquire(name).releaseAsync();
        }
      });
    }
    Thread.sleep(50);
  }

  /** A graceful shutdown, which outlasts dlock's own hook. */
  private static void work(Client client, Lease lease) {
    try {
      Thread.sleep(500);
      lease.check();
      client.acquireAsync("last").join();
      System.out.println("worked");
    } catch (InterruptedException interrupt) {
      throw new AssertionError(interrupt);
    }
  }
}
