import dev.dlock.Claim;
import dev.dlock.Client;
import dev.dlock.DlockException;
import dev.dlock.Lease;
import dev.dlock.Metrics;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Set;
import java.util.stream.IntStream;

/** What is particular to Java in inspecting, listing, revoking and metrics. */
final class OperatorChecks extends Checks {
  public void operationsCross() throws Exception {
    Lease lease = client.acquire("job");
    Claim claim = result(rival.inspectAsync("job")).get(0);
    equal(OptionalLong.of(lease.token()), claim.token());
    equal(OptionalLong.of(ProcessHandle.current().pid()), claim.pid());
    equal(Optional.empty(), claim.label());

    // The method is declared in a class that is not public.
    var metrics = (Metrics) Client.class.getMethod("metrics").invoke(client);
    List<Metrics.Bucket> buckets = metrics.waitTime().buckets();
    equal(new Metrics.Bucket(Double.POSITIVE_INFINITY, 1), buckets.get(buckets.size() - 1));

    expect(!rival.revoke("job", lease.token() + 1));
    expect(result(rival.revokeAsync("job", lease.token(), true)));
    equal(List.of(), rival.inspect("job"));
    badArguments();
    listing();
  }

  private void badArguments() {
    invalid("the lock name is null", () -> client.inspect(null));
    var noName = client.inspectAsync(null);
    invalid("the lock name is null", () -> result(noName));
    invalid("the prefix is null", () -> client.list(null));
    invalid("a token cannot be negative", () -> client.revoke("job", -1));
    var noToken = client.revokeAsync("job", 0);
    invalid("a token is from 1", () -> result(noToken));
  }

  private void listing() throws Exception {
    Iterable<String> names = rival.list("many:");
    expect(!names.iterator().hasNext());
    List<String> many = IntStream.range(0, 3000).mapToObj(n -> "many:" + n).toList();
    for (int from = 0; from < many.size(); from += 1000) {
      client.lockAll(many.subList(from, from + 1000));
    }
    var seen = new HashSet<String>();
    names.forEach(seen::add);
    equal(Set.copyOf(many), seen);

    // Only a loop that has pages left to read can notice the close.
    var loop = names.iterator();
    loop.next();
    rival.close();
    fails(DlockException.Closed.class, "", () -> loop.forEachRemaining(name -> {}));
  }
}
