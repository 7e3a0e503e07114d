package dev.dlock;

import java.time.Duration;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.OptionalLong;

/**
 * One holder or waiter, as the store has it. What a store does not know is empty.
 *
 * @param granted whether it holds the lock; otherwise it waits
 * @param shared whether it is a reader's
 * @param limit the semaphore's limit, if it is for a permit
 * @param token a dlock holder's token
 * @param revoked whether it has been revoked, and is only waiting for its holder to be told
 * @param foreign what it is, if it is not dlock's
 * @param host its machine's name
 * @param pid its process
 * @param language its binding's language
 * @param label the label that it was given
 * @param age the time since it joined the queue
 * @param remaining how long the store keeps it if it is not renewed
 */
public record Claim(
    boolean granted,
    boolean shared,
    OptionalInt limit,
    OptionalLong token,
    boolean revoked,
    Optional<String> foreign,
    Optional<String> host,
    OptionalLong pid,
    Optional<String> language,
    Optional<String> label,
    Optional<Duration> age,
    Optional<Duration> remaining) {}
