import dev.dlock.Client;
import dev.dlock.Lease;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.concurrent.CompletableFuture;

/** Runs a million cycles in every form, and prints the heap and the resident size in KiB twice. */
final class Cycles {
  private static final int BATCH = 100;

  private Cycles() {}

  public static void main(String[] arguments) throws Exception {
    try (Client client = Client.connect();
        Lease busy = client.acquire("busy")) {
      for (int cycles : new int[] {200_000, 1_000_000}) {
        for (int done = 0; done < cycles; done += BATCH) {
          batch(client, cycles + ":" + done + ":");
        }
        busy.check();
        System.gc();
        long heap = Runtime.getRuntime().totalMemory() - Runtime.getRuntime().freeMemory();
        String status = Files.readString(Path.of("/proc/self/status"));
        System.out.println(heap / 1024 + " " + status.split("VmRSS:\\s*")[1].split(" ")[0]);
      }
    }
  }

  private static void batch(Client client, String prefix) throws InterruptedException {
    var futures = new CompletableFuture<?>[BATCH - 2];
    for (int index = 0; index < futures.length; index++) {
      futures[index] =
          client
              .acquireAsync(prefix + index)
              .thenCompose(lease -> {
                lease.onLost(() -> System.out.println("lost " + lease));
                return lease.releaseAsync();
              });
    }
    client.acquireAsync("busy").cancel(false);
    client.withLock(prefix + "scope", Lease::check);
    var lock = client.getLock(prefix + "lock");
    lock.lock();
    lock.unlock();
    CompletableFuture.allOf(futures).join();
  }
}
