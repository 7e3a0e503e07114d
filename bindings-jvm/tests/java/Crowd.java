import dev.dlock.Lease;
import java.util.ArrayList;

/** Run with virtual threads on one carrier, which a wait that pinned it would stall for good. */
final class Crowd extends Checks {
  private int count;

  public void takesTurns() throws Exception {
    Lease held = rival.acquire("job");
    var threads = new ArrayList<Running<Integer>>();
    for (int index = 0; index < 1000; index++) {
      threads.add(start(() -> client.callWithLock("job", this::increment)));
    }
    Thread.sleep(200);
    held.release();
    for (var thread : threads) {
      result(thread.result());
    }
    equal(1000, count);
  }

  private int increment(Lease lease) {
    int seen = count;
    Thread.yield();
    return count = seen + 1;
  }
}
