package dev.dlock;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.FileInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.lang.ref.Cleaner;
import java.nio.file.Files;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.util.Locale;

/** Loads the native library, and starts what serves it. */
@SuppressWarnings("restricted")
final class Library {
  /** Frees the handles of collected objects. */
  static final Cleaner CLEANER = Cleaner.create();

  private static final String FILE = System.mapLibraryName("dlock_jvm");
  private static volatile boolean loaded;

  private Library() {}

  /** Not a static initializer, whose failure would reach only the first caller intact. */
  static void load() {
    if (loaded) {
      return;
    }
    synchronized (Library.class) {
      if (!loaded) {
        String own = System.getProperty("dlock.library");
        if (own == null) {
          loadFromJar();
        } else {
          loadOwn(own);
        }
        Dispatcher.start();
        Exit.watch();
        loaded = true;
      }
    }
  }

  private static void loadOwn(String file) {
    try {
      System.load(Path.of(file).toAbsolutePath().toString());
    } catch (InvalidPathException | UnsatisfiedLinkError cause) {
      throw unsupported("cannot load the file that -Ddlock.library names: " + cause, cause);
    }
  }

  private static void loadFromJar() {
    String platform = platform();
    String parent = System.getProperty("dlock.tmpdir", System.getProperty("java.io.tmpdir"));
    try (InputStream content = Library.class.getResourceAsStream(platform + "/" + FILE)) {
      if (content == null) {
        throw new DlockException.Unsupported(
            "this dlock JAR has no native library for %s; build %s and name it with -Ddlock.library"
                .formatted(platform, FILE));
      }
      // The folder is new and private, so nobody can swap the file, and each class loader has a
      // copy of its own, as the JVM requires.
      Path folder = Files.createTempDirectory(Path.of(parent), "dlock-").toAbsolutePath();
      Path file = folder.resolve(FILE);
      try {
        Files.copy(content, file);
        System.load(file.toString());
      } finally {
        file.toFile().delete();
        folder.toFile().delete();
      }
    } catch (IOException | InvalidPathException | UnsatisfiedLinkError cause) {
      throw unsupported(
          ("cannot load dlock's native library for %s from %s; if that folder is missing, read-only"
                  + " or noexec, name another with -Ddlock.tmpdir (%s)")
              .formatted(platform, parent, cause),
          cause);
    }
  }

  /** The library's folder in the JAR. Its hyphen keeps it from being taken for a package. */
  private static String platform() {
    String os = System.getProperty("os.name").toLowerCase(Locale.ROOT).split(" ")[0];
    String arch = System.getProperty("os.arch");
    return (os.equals("linux") && usesMusl() ? "linux-musl" : os)
        + "-"
        + (arch.equals("amd64") ? "x86_64" : arch);
  }

  private static boolean usesMusl() {
    try (var maps = new FileInputStream("/proc/self/maps")) {
      return new String(maps.readAllBytes(), ISO_8859_1).contains("/ld-musl-");
    } catch (IOException noProc) {
      return false;
    }
  }

  private static DlockException unsupported(String message, Throwable cause) {
    var error = new DlockException.Unsupported(message);
    error.initCause(cause);
    return error;
  }
}
