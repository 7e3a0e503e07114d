package dev.dlock;

import java.time.Duration;

/** Converts arguments. Whether a value is in range is for the core to say. */
final class Arguments {
  private Arguments() {}

  static <T> T required(String what, T value) {
    if (value == null) {
      throw new DlockException.InvalidArgument(what + " is null");
    }
    return value;
  }

  static double seconds(String what, Duration duration) {
    return required(what, duration).getSeconds() + duration.getNano() / 1e9;
  }
}
