import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.util.concurrent.TimeUnit;
import org.apache.curator.framework.CuratorFramework;
import org.apache.curator.framework.CuratorFrameworkFactory;
import org.apache.curator.framework.recipes.locks.InterProcessMutex;
import org.apache.curator.framework.recipes.locks.InterProcessReadWriteLock;
import org.apache.curator.retry.RetryOneTime;

/**
 * {@code Curator HOSTS PATH mutex|read|write} obeys the lines "release" and a number of
 * milliseconds for which to try an acquire, and answers each with whether it now holds the lock.
 */
final class Curator {
  private Curator() {}

  public static void main(String[] arguments) throws Exception {
    try (CuratorFramework client =
        CuratorFrameworkFactory.newClient(arguments[0], new RetryOneTime(100))) {
      client.start();
      var both = new InterProcessReadWriteLock(client, arguments[1]);
      InterProcessMutex lock =
          switch (arguments[2]) {
            case "read" -> both.readLock();
            case "write" -> both.writeLock();
            default -> new InterProcessMutex(client, arguments[1]);
          };
      var lines = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
      for (String line = lines.readLine(); line != null; line = lines.readLine()) {
        if (line.equals("release")) {
          lock.release();
        } else {
          lock.acquire(Long.parseLong(line), TimeUnit.MILLISECONDS);
        }
        System.out.println(lock.isAcquiredInThisProcess());
      }
    }
  }
}
