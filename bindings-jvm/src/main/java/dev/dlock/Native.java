// Generated from dlock.udl by `make generate-jvm`. Do not edit.
package dev.dlock;

import java.util.List;

/** The native library's interface. Call {@link Library#load} first. */
final class Native {
  private Native() {}

  /** Called by a native method that fails, on the thread that called it. */
  private static void raise(int kind, byte[] message) {
    throw DlockException.of(kind, new Wire.Reader(message).text());
  }

  /** An error, by the number of its kind. */
  record Failure(int kind, String message) {
    static Failure read(Wire.Reader in) {
      return new Failure(
          in.i32(),
          in.text());
    }

    void write(Wire.Writer out) {
      out.i32(kind);
      out.text("the message", message);
    }
  }

  /** A new lease's handle, and what never changes about it. */
  record Grant(long lease, long token, long owner) {
    static Grant read(Wire.Reader in) {
      return new Grant(
          in.i64(),
          in.i64(),
          in.i64());
    }

    void write(Wire.Writer out) {
      out.i64(lease);
      out.i64(token);
      out.i64(owner);
    }
  }

  /** A message for the logger, by the name of its System.Logger.Level. */
  record Message(String level, String text) {
    static Message read(Wire.Reader in) {
      return new Message(
          in.text(),
          in.text());
    }

    void write(Wire.Writer out) {
      out.text("the level", level);
      out.text("the text", text);
    }
  }

  /** All that has happened since the last news. */
  record News(List<Outcome> outcomes, List<Message> messages) {
    static News read(Wire.Reader in) {
      return new News(
          in.list(() -> Outcome.read(in)),
          in.list(() -> Message.read(in)));
    }

    void write(Wire.Writer out) {
      for (var outcomesItem : out.counted(outcomes)) outcomesItem.write(out);
      for (var messagesItem : out.counted(messages)) messagesItem.write(out);
    }
  }

  /** How a call ended. */
  record Outcome(long call, Grant grant, Failure failure) {
    static Outcome read(Wire.Reader in) {
      return new Outcome(
          in.i64(),
          in.bool() ? Grant.read(in) : null,
          in.bool() ? Failure.read(in) : null);
    }

    void write(Wire.Writer out) {
      out.i64(call);
      if (out.present(grant)) grant.write(out);
      if (out.present(failure)) failure.write(out);
    }
  }

  /** A client option, with one of the two kinds of value. */
  record Setting(String optionName, String optionValue, Double seconds) {
    static Setting read(Wire.Reader in) {
      return new Setting(
          in.text(),
          in.bool() ? in.text() : null,
          in.bool() ? in.f64() : null);
    }

    void write(Wire.Writer out) {
      out.text("the option name", optionName);
      if (out.present(optionValue)) out.text("the option value", optionValue);
      if (out.present(seconds)) out.f64(seconds);
    }
  }

  /** The options of an acquire. The caller is the thread that waits, if one does. */
  record Terms(Double timeout, boolean shared, Integer limit, Long owner, String label, Double maxHold, Long caller) {
    static Terms read(Wire.Reader in) {
      return new Terms(
          in.bool() ? in.f64() : null,
          in.bool(),
          in.bool() ? in.i32() : null,
          in.bool() ? in.i64() : null,
          in.bool() ? in.text() : null,
          in.bool() ? in.f64() : null,
          in.bool() ? in.i64() : null);
    }

    void write(Wire.Writer out) {
      if (out.present(timeout)) out.f64(timeout);
      out.bool(shared);
      if (out.present(limit)) out.i32(limit);
      if (out.present(owner)) out.i64(owner);
      if (out.present(label)) out.text("the label", label);
      if (out.present(maxHold)) out.f64(maxHold);
      if (out.present(caller)) out.i64(caller);
    }
  }

  /** Withdraws a call. False if its outcome has been handed out. */
  static boolean callCancel(long call) {
    return callCancel0(call);
  }

  private static native boolean callCancel0(long call);

  /** Has the call's outcome come as news. */
  static void callSubmit(long call) {
    callSubmit0(call);
  }

  private static native void callSubmit0(long call);

  /** Blocks for a moment, doing the client's I/O. There is no outcome while the call is pending. */
  static Outcome callWait(long call) {
    var in = new Wire.Reader(callWait0(call));
    return in.bool() ? Outcome.read(in) : null;
  }

  private static native byte[] callWait0(long call);

  /** Makes a call that acquires. It starts when it is waited for or submitted. */
  static long clientAcquire(long client, boolean once, String lockName, Terms terms) {
    var out = new Wire.Writer();
    out.text("the lock name", lockName);
    terms.write(out);
    return clientAcquire0(client, once, out.bytes());
  }

  private static native long clientAcquire0(long client, boolean once, byte[] packed);

  /** Closes the client, and makes a call that ends with the store's answer. */
  static long clientClose(long client) {
    return clientClose0(client);
  }

  private static native long clientClose0(long client);

  /** The store's address, without secrets. */
  static String clientDescribe(long client) {
    var in = new Wire.Reader(clientDescribe0(client));
    return in.text();
  }

  private static native byte[] clientDescribe0(long client);

  /** Panics inside the client's engine, so that tests can see what follows. */
  static void clientForcePanic(long client) {
    clientForcePanic0(client);
  }

  private static native void clientForcePanic0(long client);

  /** Forgets the handle. The client's leases stay held. */
  static void clientFree(long client) {
    clientFree0(client);
  }

  private static native void clientFree0(long client);

  /** Checks the address and settings. The client connects at first use. */
  static long clientNew(String address, List<Setting> settings, Long desk) {
    var out = new Wire.Writer();
    if (out.present(address)) out.text("the address", address);
    for (var settingsItem : out.counted(settings)) settingsItem.write(out);
    if (out.present(desk)) out.i64(desk);
    return clientNew0(out.bytes());
  }

  private static native long clientNew0(byte[] packed);

  /** Makes a call that ends once the client is connected. */
  static long clientReady(long client) {
    return clientReady0(client);
  }

  private static native long clientReady0(long client);

  /** Has every client closed when the process exits, which is after the JVM has stopped. */
  static void closeAtExit(boolean threadsRemain) {
    closeAtExit0(threadsRemain);
  }

  private static native void closeAtExit0(boolean threadsRemain);

  /** Gives those that wait the credentials, or the reason that there are none. */
  static void deskAnswer(long desk, String username, String password, String failure) {
    var out = new Wire.Writer();
    if (out.present(username)) out.text("the username", username);
    if (out.present(password)) out.text("the password", password);
    if (out.present(failure)) out.text("the failure", failure);
    deskAnswer0(desk, out.bytes());
  }

  private static native void deskAnswer0(long desk, byte[] packed);

  /** Forgets the handle. */
  static void deskFree(long desk) {
    deskFree0(desk);
  }

  private static native void deskFree0(long desk);

  /** Makes a place for one client's connections to wait for credentials. */
  static long deskNew() {
    return deskNew0();
  }

  private static native long deskNew0();

  /** Makes a call that ends when credentials are wanted, or fails once they never will be. */
  static long deskRequest(long desk) {
    return deskRequest0(desk);
  }

  private static native long deskRequest0(long desk);

  /** Forgets the handle. A lease that is still valid stays held, with a warning. */
  static void leaseFree(long lease) {
    leaseFree0(lease);
  }

  private static native void leaseFree0(long lease);

  /** Why the lease was lost, if it was. */
  static String leaseLoss(long lease) {
    var in = new Wire.Reader(leaseLoss0(lease));
    return in.bool() ? in.text() : null;
  }

  private static native byte[] leaseLoss0(long lease);

  /** Releases, and makes a call that ends with the store's answer. A blocking one is waited for next. */
  static long leaseRelease(long lease, boolean blocking) {
    return leaseRelease0(lease, blocking);
  }

  private static native long leaseRelease0(long lease, boolean blocking);

  /** Releases without waiting for the answer. */
  static void leaseReleaseNow(long lease) {
    leaseReleaseNow0(lease);
  }

  private static native void leaseReleaseNow0(long lease);

  /** The nanoseconds of validity left, which are 0 once the lease has ended. */
  static long leaseRemaining(long lease) {
    return leaseRemaining0(lease);
  }

  private static native long leaseRemaining0(long lease);

  /** Makes a call that fails when the lease is lost, or ends when it is released. Only for submitting. */
  static long leaseWatch(long lease) {
    return leaseWatch0(lease);
  }

  private static native long leaseWatch0(long lease);

  /** Blocks until there may be news, and takes it all. For one thread only. */
  static News nextNews() {
    var in = new Wire.Reader(nextNews0());
    return News.read(in);
  }

  private static native byte[] nextNews0();

  /** An owner that holds nothing yet. */
  static long ownerNew() {
    return ownerNew0();
  }

  private static native long ownerNew0();
}
