import java.lang.reflect.InvocationTargetException;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Path;
import java.util.concurrent.Future;

/**
 * {@code Loads JAR} takes a lock from each of two class loaders, twice, and prints what happens.
 */
final class Loads {
  private Loads() {}

  public static void main(String[] arguments) throws Exception {
    URL[] jar = {Path.of(arguments[0]).toUri().toURL()};
    for (int copy = 0; copy < 2; copy++) {
      var loader = new URLClassLoader(jar, ClassLoader.getPlatformClassLoader());
      Class<?> type = loader.loadClass("dev.dlock.Client");
      for (int attempt = 0; attempt < 2; attempt++) {
        try {
          Object client = type.getMethod("connect").invoke(null);
          var future = type.getMethod("tryAcquireAsync", String.class).invoke(client, "job");
          System.out.println(((Future<?>) future).get());
        } catch (InvocationTargetException error) {
          System.out.println(error.getCause());
        }
      }
    }
  }
}
