/**
 * Distributed locks that are fenced, fair and self-renewing.
 *
 * <pre>{@code
 * try (var client = Client.connect("redis://localhost");
 *     var lease = client.acquire("lock:order:42")) {
 *   save(order, lease.token());
 * }
 * }</pre>
 *
 * <p>Every class is safe to share between threads. Errors are {@link dev.dlock.DlockException}s.
 */
package dev.dlock;
