package dev.dlock;

import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;

/** Chooses one leader at a time, in the order in which they campaigned. */
public final class Election {
  /**
   * Who leads, as the store has it.
   *
   * @param value what it campaigned with
   * @param token its lease's token, which is above every earlier leader's
   */
  public record Leader(String value, long token) {}

  private final Client client;
  private final String name;

  Election(Client client, String name) {
    this.client = client;
    this.name = Arguments.required("the lock name", name);
  }

  /**
   * Waits to lead, for as long as it takes.
   *
   * @param value what observers see, of up to 256 bytes
   * @return the leadership; release it to resign
   * @throws InterruptedException if the thread is interrupted; the claim is withdrawn
   */
  public Lease campaign(String value) throws InterruptedException {
    return campaign(value, AcquireOptions.NONE);
  }

  /**
   * Waits to lead.
   *
   * @param value what observers see, of up to 256 bytes
   * @param timeout how long to wait
   * @return the leadership; release it to resign
   * @throws DlockException.Timeout if another still leads
   * @throws InterruptedException if the thread is interrupted; the claim is withdrawn
   */
  public Lease campaign(String value, Duration timeout) throws InterruptedException {
    return campaign(value, AcquireOptions.NONE.timeout(timeout));
  }

  /**
   * Waits to lead.
   *
   * @param value what observers see, of up to 256 bytes
   * @param options a timeout or {@code maxHold}
   * @return the leadership; release it to resign
   * @throws InterruptedException if the thread is interrupted; the claim is withdrawn
   */
  public Lease campaign(String value, AcquireOptions options) throws InterruptedException {
    return lease(Calls.await(campaignCall(value, options, Calls.caller())));
  }

  /**
   * {@return the leadership, once it is granted}
   *
   * @param value what observers see, of up to 256 bytes
   */
  public CompletableFuture<Lease> campaignAsync(String value) {
    return campaignAsync(value, AcquireOptions.NONE);
  }

  /**
   * {@return the leadership, once it is granted}
   *
   * @param value what observers see, of up to 256 bytes
   * @param options a timeout or {@code maxHold}
   */
  public CompletableFuture<Lease> campaignAsync(String value, AcquireOptions options) {
    return new ClaimFuture<>(this::lease).start(() -> campaignCall(value, options, null));
  }

  /**
   * Reads who leads. One that has died is reported until its lease lapses, so only your lease says
   * whether you lead.
   *
   * @return the leader, or nothing if there is none
   * @throws DlockException.Cancelled if the thread is interrupted
   */
  public Optional<Leader> leader() {
    return found(Calls.awaitUnchecked(leaderCall()));
  }

  /** {@return the leader, or nothing if there is none} */
  public CompletableFuture<Optional<Leader>> leaderAsync() {
    return new CallFuture<>(Election::found).start(this::leaderCall);
  }

  /**
   * Follows the leadership. A loop blocks between changes, and ends only with a {@code break} or an
   * exception: {@link DlockException.Cancelled} on an interrupt. It always comes to the current
   * leader, and may skip short terms.
   *
   * @return what {@link #leader()} returns when a loop starts, and then after each change
   */
  public Iterable<Optional<Leader>> observe() {
    return () -> Stream.iterate(leader(), this::changed).iterator();
  }

  @Override
  public String toString() {
    return "Election[" + name + "]";
  }

  private Optional<Leader> changed(Optional<Leader> last) {
    long token = last.map(Leader::token).orElse(0L);
    return found(
        Calls.awaitUnchecked(client.call(handle -> Native.electionChanged(handle, name, token))));
  }

  private long campaignCall(String value, AcquireOptions options, Long caller) {
    Native.Terms terms = Recipes.terms(options, caller);
    return client.call(handle -> Native.electionCampaign(handle, name, value, terms));
  }

  private long leaderCall() {
    return client.call(handle -> Native.electionLeader(handle, name));
  }

  private Lease lease(Native.Outcome outcome) {
    return new Lease(name, outcome.grant());
  }

  private static Optional<Leader> found(Native.Outcome outcome) {
    return Optional.ofNullable(outcome.leader()).map(it -> new Leader(it.value(), it.token()));
  }
}
