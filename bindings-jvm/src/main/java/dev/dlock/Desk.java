package dev.dlock;

import java.util.concurrent.Callable;

/** Runs a client's credentials callback whenever one of its connections asks. */
record Desk(long handle, Callable<Credentials> callback) {
  void awaitRequest() {
    Dispatcher.submit(
        Native.deskRequest(handle),
        outcome -> {
          if (outcome.failure() == null) {
            Workers.add(this::answer);
          } else {
            Native.deskFree(handle);
          }
        });
  }

  private void answer() {
    try {
      Credentials credentials = callback.call();
      Native.deskAnswer(handle, credentials.username(), credentials.password(), null);
    } catch (Throwable error) {
      Native.deskAnswer(handle, null, null, error.toString());
    } finally {
      awaitRequest();
    }
  }
}
