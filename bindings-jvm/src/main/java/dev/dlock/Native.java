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

  /** How many durations were no longer than a bound. */
  record Bucket(double bound, long count) {
    static Bucket read(Wire.Reader in) {
      return new Bucket(
          in.f64(),
          in.i64());
    }

    void write(Wire.Writer out) {
      out.f64(bound);
      out.i64(count);
    }
  }

  /** A holder or a waiter. */
  record Claim(boolean granted, boolean shared, Integer limit, Long token, boolean revoked, String foreign, String host, Long pid, String language, String label, Double age, Double remaining) {
    static Claim read(Wire.Reader in) {
      return new Claim(
          in.bool(),
          in.bool(),
          in.bool() ? in.i32() : null,
          in.bool() ? in.i64() : null,
          in.bool(),
          in.bool() ? in.text() : null,
          in.bool() ? in.text() : null,
          in.bool() ? in.i64() : null,
          in.bool() ? in.text() : null,
          in.bool() ? in.text() : null,
          in.bool() ? in.f64() : null,
          in.bool() ? in.f64() : null);
    }

    void write(Wire.Writer out) {
      out.bool(granted);
      out.bool(shared);
      if (out.present(limit)) out.i32(limit);
      if (out.present(token)) out.i64(token);
      out.bool(revoked);
      if (out.present(foreign)) out.text("the foreign", foreign);
      if (out.present(host)) out.text("the host", host);
      if (out.present(pid)) out.i64(pid);
      if (out.present(language)) out.text("the language", language);
      if (out.present(label)) out.text("the label", label);
      if (out.present(age)) out.f64(age);
      if (out.present(remaining)) out.f64(remaining);
    }
  }

  /** A cell's value, with its write time in milliseconds since 1970. */
  record Entry(byte[] value, long version, long written) {
    static Entry read(Wire.Reader in) {
      return new Entry(
          in.blob(),
          in.i64(),
          in.i64());
    }

    void write(Wire.Writer out) {
      out.blob("the value", value);
      out.i64(version);
      out.i64(written);
    }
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

  /** A new lease's handle, and what never changes about it. It has parts only with several names. */
  record Grant(long lease, long token, long owner, List<Part> parts) {
    static Grant read(Wire.Reader in) {
      return new Grant(
          in.i64(),
          in.i64(),
          in.i64(),
          in.bool() ? in.list(() -> Part.read(in)) : null);
    }

    void write(Wire.Writer out) {
      out.i64(lease);
      out.i64(token);
      out.i64(owner);
      if (out.present(parts)) for (var partsItem : out.counted(parts)) partsItem.write(out);
    }
  }

  /** Durations, with their number and their total. */
  record Histogram(List<Bucket> buckets, long count, double sum) {
    static Histogram read(Wire.Reader in) {
      return new Histogram(
          in.list(() -> Bucket.read(in)),
          in.i64(),
          in.f64());
    }

    void write(Wire.Writer out) {
      for (var bucketsItem : out.counted(buckets)) bucketsItem.write(out);
      out.i64(count);
      out.f64(sum);
    }
  }

  /** Who leads an election. */
  record Leader(String value, long token) {
    static Leader read(Wire.Reader in) {
      return new Leader(
          in.text(),
          in.i64());
    }

    void write(Wire.Writer out) {
      out.text("the value", value);
      out.i64(token);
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

  /** What a client has done. */
  record Metrics(long grants, long waits, long timeouts, long losses, long renewalFailures, Histogram waitTime, Histogram holdTime) {
    static Metrics read(Wire.Reader in) {
      return new Metrics(
          in.i64(),
          in.i64(),
          in.i64(),
          in.i64(),
          in.i64(),
          Histogram.read(in),
          Histogram.read(in));
    }

    void write(Wire.Writer out) {
      out.i64(grants);
      out.i64(waits);
      out.i64(timeouts);
      out.i64(losses);
      out.i64(renewalFailures);
      waitTime.write(out);
      holdTime.write(out);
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

  /** How a call ended: with one of these at most. */
  record Outcome(long call, Grant grant, Long number, Entry entry, Leader leader, List<Claim> claims, Page page, Failure failure) {
    static Outcome read(Wire.Reader in) {
      return new Outcome(
          in.i64(),
          in.bool() ? Grant.read(in) : null,
          in.bool() ? in.i64() : null,
          in.bool() ? Entry.read(in) : null,
          in.bool() ? Leader.read(in) : null,
          in.bool() ? in.list(() -> Claim.read(in)) : null,
          in.bool() ? Page.read(in) : null,
          in.bool() ? Failure.read(in) : null);
    }

    void write(Wire.Writer out) {
      out.i64(call);
      if (out.present(grant)) grant.write(out);
      if (out.present(number)) out.i64(number);
      if (out.present(entry)) entry.write(out);
      if (out.present(leader)) leader.write(out);
      if (out.present(claims)) for (var claimsItem : out.counted(claims)) claimsItem.write(out);
      if (out.present(page)) page.write(out);
      if (out.present(failure)) failure.write(out);
    }
  }

  /** Some locks' names, and the cursor for more unless they are the last. */
  record Page(List<String> names, String next) {
    static Page read(Wire.Reader in) {
      return new Page(
          in.list(() -> in.text()),
          in.bool() ? in.text() : null);
    }

    void write(Wire.Writer out) {
      for (var namesItem : out.counted(names)) out.text("the names", namesItem);
      if (out.present(next)) out.text("the next", next);
    }
  }

  /** One of a lease's names. */
  record Part(String lockName, long token) {
    static Part read(Wire.Reader in) {
      return new Part(
          in.text(),
          in.i64());
    }

    void write(Wire.Writer out) {
      out.text("the lock name", lockName);
      out.i64(token);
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

  /** Makes a call that ends as a get does, once the version is another. */
  static long cellChanged(long client, String cellName, long version) {
    var out = new Wire.Writer();
    out.text("the cell name", cellName);
    return cellChanged0(client, version, out.bytes());
  }

  private static native long cellChanged0(long client, long version, byte[] packed);

  /** Makes a call that ends with the entry, if there is one. */
  static long cellGet(long client, String cellName) {
    var out = new Wire.Writer();
    out.text("the cell name", cellName);
    return cellGet0(client, out.bytes());
  }

  private static native long cellGet0(long client, byte[] packed);

  /** Makes one attempt of an update, which ends with the new version or else as a get does. */
  static long cellOffer(long client, String cellName, long version, byte[] value) {
    var out = new Wire.Writer();
    out.text("the cell name", cellName);
    out.blob("the value", value);
    return cellOffer0(client, version, out.bytes());
  }

  private static native long cellOffer0(long client, long version, byte[] packed);

  /** Makes a call that writes the value, or deletes without one, and ends with the version. */
  static long cellWrite(long client, String cellName, byte[] value, Long ifVersion, Long token) {
    var out = new Wire.Writer();
    out.text("the cell name", cellName);
    if (out.present(value)) out.blob("the value", value);
    if (out.present(ifVersion)) out.i64(ifVersion);
    if (out.present(token)) out.i64(token);
    return cellWrite0(client, out.bytes());
  }

  private static native long cellWrite0(long client, byte[] packed);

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

  /** Makes a call that ends with the lock's claims. */
  static long clientInspect(long client, String lockName) {
    var out = new Wire.Writer();
    out.text("the lock name", lockName);
    return clientInspect0(client, out.bytes());
  }

  private static native long clientInspect0(long client, byte[] packed);

  /** Makes a call that ends with a page of names: the first, without a cursor. */
  static long clientList(long client, String prefix, String cursor) {
    var out = new Wire.Writer();
    out.text("the prefix", prefix);
    if (out.present(cursor)) out.text("the cursor", cursor);
    return clientList0(client, out.bytes());
  }

  private static native long clientList0(long client, byte[] packed);

  /** Makes a call that acquires several names as one lease. */
  static long clientLockAll(long client, boolean once, List<String> nameList, Terms terms) {
    var out = new Wire.Writer();
    for (var nameListItem : out.counted(nameList)) out.text("the name list", nameListItem);
    terms.write(out);
    return clientLockAll0(client, once, out.bytes());
  }

  private static native long clientLockAll0(long client, boolean once, byte[] packed);

  /** A snapshot of the client's figures. */
  static Metrics clientMetrics(long client) {
    var in = new Wire.Reader(clientMetrics0(client));
    return Metrics.read(in);
  }

  private static native byte[] clientMetrics0(long client);

  /** Checks the address and settings. The client connects at first use. */
  static long clientNew(String address, List<Setting> settings, Long desk) {
    var out = new Wire.Writer();
    if (out.present(address)) out.text("the address", address);
    for (var settingsItem : out.counted(settings)) settingsItem.write(out);
    if (out.present(desk)) out.i64(desk);
    return clientNew0(out.bytes());
  }

  private static native long clientNew0(byte[] packed);

  /** Makes a call that ends with a grant, or without one if the job is to be skipped. */
  static long clientOnce(long client, String lockName, double cooldown, Terms terms) {
    var out = new Wire.Writer();
    out.text("the lock name", lockName);
    terms.write(out);
    return clientOnce0(client, cooldown, out.bytes());
  }

  private static native long clientOnce0(long client, double cooldown, byte[] packed);

  /** Makes a call that ends once the client is connected. */
  static long clientReady(long client) {
    return clientReady0(client);
  }

  private static native long clientReady0(long client);

  /** Makes a call that revokes, and ends with 1 if the token had a holder, or else 0. */
  static long clientRevoke(long client, String lockName, long token, boolean now) {
    var out = new Wire.Writer();
    out.text("the lock name", lockName);
    return clientRevoke0(client, token, now, out.bytes());
  }

  private static native long clientRevoke0(long client, long token, boolean now, byte[] packed);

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

  /** Makes a call that ends with the leader's grant. */
  static long electionCampaign(long client, String lockName, String value, Terms terms) {
    var out = new Wire.Writer();
    out.text("the lock name", lockName);
    out.text("the value", value);
    terms.write(out);
    return electionCampaign0(client, out.bytes());
  }

  private static native long electionCampaign0(long client, byte[] packed);

  /** Makes a call that ends with the leader, if there is one, once the token is another. */
  static long electionChanged(long client, String lockName, long token) {
    var out = new Wire.Writer();
    out.text("the lock name", lockName);
    return electionChanged0(client, token, out.bytes());
  }

  private static native long electionChanged0(long client, long token, byte[] packed);

  /** Makes a call that ends with the leader, if there is one. */
  static long electionLeader(long client, String lockName) {
    var out = new Wire.Writer();
    out.text("the lock name", lockName);
    return electionLeader0(client, out.bytes());
  }

  private static native long electionLeader0(long client, byte[] packed);

  /** Makes a call that counts an arrival, and ends with how many are left. */
  static long latchCountDown(long client, String latchName, int count, String key) {
    var out = new Wire.Writer();
    out.text("the latch name", latchName);
    if (out.present(key)) out.text("the key", key);
    return latchCountDown0(client, count, out.bytes());
  }

  private static native long latchCountDown0(long client, int count, byte[] packed);

  /** Makes a call that removes the latch. */
  static long latchDelete(long client, String latchName, int count) {
    var out = new Wire.Writer();
    out.text("the latch name", latchName);
    return latchDelete0(client, count, out.bytes());
  }

  private static native long latchDelete0(long client, int count, byte[] packed);

  /** Makes a call that ends once none are left. */
  static long latchOpened(long client, String latchName, int count, Double timeout) {
    var out = new Wire.Writer();
    out.text("the latch name", latchName);
    if (out.present(timeout)) out.f64(timeout);
    return latchOpened0(client, count, out.bytes());
  }

  private static native long latchOpened0(long client, int count, byte[] packed);

  /** Makes a call that ends with how many are left. */
  static long latchRemaining(long client, String latchName, int count) {
    var out = new Wire.Writer();
    out.text("the latch name", latchName);
    return latchRemaining0(client, count, out.bytes());
  }

  private static native long latchRemaining0(long client, int count, byte[] packed);

  /** Downgrades, and makes a call that ends with the store's answer. */
  static long leaseDowngrade(long lease) {
    return leaseDowngrade0(lease);
  }

  private static native long leaseDowngrade0(long lease);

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

  /** The name of the lock that guards the key. */
  static String stripe(String lockName, String key, int stripes) {
    var out = new Wire.Writer();
    out.text("the lock name", lockName);
    out.text("the key", key);
    var in = new Wire.Reader(stripe0(stripes, out.bytes()));
    return in.text();
  }

  private static native byte[] stripe0(int stripes, byte[] packed);
}
