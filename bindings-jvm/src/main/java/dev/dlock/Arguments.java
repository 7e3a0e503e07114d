package dev.dlock;

import static java.nio.charset.StandardCharsets.UTF_8;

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

  static byte[] utf8(String what, String text) {
    // The encoder would write '?' for a lone surrogate, and so make two names one lock.
    if (hasLoneSurrogate(required(what, text))) {
      throw new DlockException.InvalidArgument(what + " has a lone surrogate, so it is not UTF-8");
    }
    return text.getBytes(UTF_8);
  }

  private static boolean hasLoneSurrogate(String text) {
    for (int index = 0; index < text.length(); ) {
      int point = text.codePointAt(index);
      if (point >= Character.MIN_SURROGATE && point <= Character.MAX_SURROGATE) {
        return true;
      }
      index += Character.charCount(point);
    }
    return false;
  }
}
