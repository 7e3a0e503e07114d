package dev.dlock;

import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;

/**
 * A client's options, which win over those in the address's query. An instance never changes: each
 * method returns a new one. They are checked when the client is made.
 */
public final class ClientOptions {
  final List<Native.Setting> settings;
  final Callable<Credentials> credentials;

  /** Makes options that set nothing. */
  public ClientOptions() {
    this(List.of(), null);
  }

  private ClientOptions(List<Native.Setting> settings, Callable<Credentials> credentials) {
    this.settings = settings;
    this.credentials = credentials;
  }

  /**
   * {@return options with another {@code ttl}}
   *
   * @param ttl how long a claim outlives its last renewal
   */
  public ClientOptions ttl(Duration ttl) {
    return set("ttl", ttl);
  }

  /**
   * {@return options with another {@code connect_timeout}}
   *
   * @param timeout how long connecting, a try, a release or closing waits for the store
   */
  public ClientOptions connectTimeout(Duration timeout) {
    return set("connect_timeout", timeout);
  }

  /**
   * {@return options with a prefix}
   *
   * @param prefix text put before every name
   */
  public ClientOptions prefix(String prefix) {
    return set("prefix", prefix);
  }

  /**
   * {@return options with a user name}
   *
   * @param username the user to log in as
   */
  public ClientOptions username(String username) {
    return set("username", username);
  }

  /**
   * {@return options with a password}
   *
   * @param password the password, which needs no escaping here
   */
  public ClientOptions password(String password) {
    return set("password", password);
  }

  /**
   * {@return options with a source of logins, as cloud IAM tokens need}
   *
   * @param callback called on a thread of dlock's for each new connection; it may block
   */
  public ClientOptions credentials(Callable<Credentials> callback) {
    return new ClientOptions(settings, Arguments.required("callback", callback));
  }

  /**
   * {@return options with any one set}
   *
   * @param name the option's name in an address, such as {@code db}
   * @param value its value, without escapes; a duration needs a unit
   */
  public ClientOptions set(String name, String value) {
    return with(new Native.Setting(name, Arguments.required(name, value), null));
  }

  private ClientOptions set(String name, Duration value) {
    return with(new Native.Setting(name, null, Arguments.seconds(name, value)));
  }

  private ClientOptions with(Native.Setting setting) {
    var all = new ArrayList<>(settings);
    all.add(setting);
    return new ClientOptions(all, credentials);
  }
}
