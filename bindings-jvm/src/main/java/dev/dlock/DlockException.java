package dev.dlock;

/** A failed call. There is a subclass for each kind, and no message holds a password. */
public abstract sealed class DlockException extends RuntimeException {
  private static final long serialVersionUID = 1;

  private DlockException(String message) {
    super(message);
  }

  /** {@return the kind's name, which is the same in every language, such as "Timeout"} */
  public final String kind() {
    return getClass().getSimpleName();
  }

  /** Takes the number that the core gives the kind. */
  static DlockException of(int kind, String message) {
    return switch (kind) {
      case 1 -> new Timeout(message);
      case 2 -> new LockLost(message);
      case 3 -> new Unavailable(message);
      case 4 -> new Denied(message);
      case 5 -> new Unsupported(message);
      case 6 -> new InvalidArgument(message);
      case 7 -> new Conflict(message);
      case 8 -> new Cancelled(message);
      case 9 -> new Closed(message);
      default -> new Internal(message);
    };
  }

  /**
   * The lock stayed busy, or the latch shut. The message says who holds it, or how many are left.
   */
  public static final class Timeout extends DlockException {
    private static final long serialVersionUID = 1;

    /**
     * Makes the exception.
     *
     * @param message what happened
     */
    public Timeout(String message) {
      super(message);
    }
  }

  /** The lease ended before its release. The message says why. */
  public static final class LockLost extends DlockException {
    private static final long serialVersionUID = 1;

    /**
     * Makes the exception.
     *
     * @param message what happened
     */
    public LockLost(String message) {
      super(message);
    }
  }

  /** The store is unreachable, read-only or out of memory. */
  public static final class Unavailable extends DlockException {
    private static final long serialVersionUID = 1;

    /**
     * Makes the exception.
     *
     * @param message what happened
     */
    public Unavailable(String message) {
      super(message);
    }
  }

  /** The store refused the credentials or a permission. */
  public static final class Denied extends DlockException {
    private static final long serialVersionUID = 1;

    /**
     * Makes the exception.
     *
     * @param message what happened
     */
    public Denied(String message) {
      super(message);
    }
  }

  /** The store, the platform or this build cannot do that. */
  public static final class Unsupported extends DlockException {
    private static final long serialVersionUID = 1;

    /**
     * Makes the exception.
     *
     * @param message what happened
     */
    public Unsupported(String message) {
      super(message);
    }
  }

  /** A bad address, name, option or duration, or a null. */
  public static final class InvalidArgument extends DlockException {
    private static final long serialVersionUID = 1;

    /**
     * Makes the exception.
     *
     * @param message what happened
     */
    public InvalidArgument(String message) {
      super(message);
    }
  }

  /** A conditional write found another version, or a fenced one had a stale token. */
  public static final class Conflict extends DlockException {
    private static final long serialVersionUID = 1;

    /**
     * Makes the exception.
     *
     * @param message what happened
     */
    public Conflict(String message) {
      super(message);
    }
  }

  /**
   * A method that cannot throw {@link InterruptedException} was interrupted. The flag stays set.
   */
  public static final class Cancelled extends DlockException {
    private static final long serialVersionUID = 1;

    /**
     * Makes the exception.
     *
     * @param message what happened
     */
    public Cancelled(String message) {
      super(message);
    }
  }

  /** The client is closed. */
  public static final class Closed extends DlockException {
    private static final long serialVersionUID = 1;

    /**
     * Makes the exception.
     *
     * @param message what happened
     */
    public Closed(String message) {
      super(message);
    }
  }

  /** A bug in dlock. The client's leases are lost, and it starts afresh at its next call. */
  public static final class Internal extends DlockException {
    private static final long serialVersionUID = 1;

    /**
     * Makes the exception.
     *
     * @param message what happened
     */
    public Internal(String message) {
      super(message);
    }
  }
}
