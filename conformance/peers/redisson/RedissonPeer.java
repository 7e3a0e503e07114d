import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.util.concurrent.TimeUnit;
import org.redisson.Redisson;
import org.redisson.api.RLock;
import org.redisson.api.RedissonClient;
import org.redisson.config.Config;

/**
 * {@code RedissonPeer URL NAME mutex|write} obeys the lines "release" and a number of milliseconds
 * for which to try an acquire, and answers each with whether it now holds the lock.
 */
final class RedissonPeer {
  private RedissonPeer() {}

  public static void main(String[] arguments) throws Exception {
    var config = new Config();
    config.useSingleServer().setAddress(arguments[0]).setConnectionMinimumIdleSize(1);
    RedissonClient client = Redisson.create(config);
    String name = arguments[1];
    RLock lock =
        arguments[2].equals("write")
            ? client.getReadWriteLock(name).writeLock()
            : client.getLock(name);
    var lines = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
    for (String line = lines.readLine(); line != null; line = lines.readLine()) {
      if (line.equals("release")) {
        lock.unlock();
        System.out.println(false);
      } else {
        System.out.println(lock.tryLock(Long.parseLong(line), TimeUnit.MILLISECONDS));
      }
    }
  }
}
