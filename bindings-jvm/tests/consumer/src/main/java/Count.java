import static java.nio.file.StandardOpenOption.APPEND;
import static java.nio.file.StandardOpenOption.CREATE;

import dev.dlock.Client;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;

/** {@code Count FOLDER} increments an unprotected file 100 times, under one lock. */
public final class Count {
  private Count() {}

  public static void main(String[] arguments) throws IOException, InterruptedException {
    Path count = Path.of(arguments[0], "count");
    Path tokens = Path.of(arguments[0], "tokens");
    try (var client = Client.connect()) {
      for (int turn = 0; turn < 100; turn++) {
        try (var lease = client.acquire("counter")) {
          long next = Long.parseLong(Files.readString(count).strip()) + 1;
          Files.writeString(count, Long.toString(next));
          Files.writeString(tokens, lease.token() + "\n", CREATE, APPEND);
        }
      }
    }
  }
}
