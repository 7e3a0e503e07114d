package dev.dlock;

/**
 * The login for one connection. For a part that is null, the client's own is used.
 *
 * @param username the user to log in as
 * @param password the password, or a short-lived token that stands for one
 */
public record Credentials(String username, String password) {
  /** {@return text that leaves out the password} */
  @Override
  public String toString() {
    return "Credentials[" + username + "]";
  }
}
