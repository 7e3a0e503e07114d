import com.zaxxer.hikari.HikariDataSource;
import java.time.Duration;
import java.time.Instant;
import java.util.function.IntFunction;
import net.javacrumbs.shedlock.core.LockConfiguration;
import net.javacrumbs.shedlock.provider.jdbctemplate.JdbcTemplateLockProvider;
import org.springframework.core.io.ClassPathResource;
import org.springframework.integration.jdbc.lock.DefaultLockRepository;
import org.springframework.integration.jdbc.lock.JdbcLockRegistry;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.jdbc.datasource.DataSourceTransactionManager;
import org.springframework.jdbc.datasource.init.ResourceDatabasePopulator;

/** The locks that Java programs keep in a database. Neither has an asynchronous form. */
final class SqlPeers {
  private SqlPeers() {}

  static IntFunction<Contender> shedLock(String url, int callers) {
    var template = new JdbcTemplate(pool(url, callers));
    template.execute(
        "CREATE TABLE IF NOT EXISTS shedlock (name VARCHAR(64) PRIMARY KEY, lock_until TIMESTAMP(3)"
            + " NULL, locked_at TIMESTAMP(3) NULL, locked_by VARCHAR(255))");
    var settings = JdbcTemplateLockProvider.Configuration.builder().withJdbcTemplate(template);
    var provider = new JdbcTemplateLockProvider(settings.usingDbTime().build());
    return caller ->
        new Contender(
            () -> {
              Duration ttl = Duration.ofSeconds(10);
              var lock =
                  new LockConfiguration(Instant.now(), "bench:" + caller, ttl, Duration.ZERO);
              // It finds its own lock busy within the millisecond of a release.
              var held = provider.lock(lock);
              while (held.isEmpty()) {
                held = provider.lock(lock);
              }
              held.get().unlock();
            },
            null);
  }

  static IntFunction<Contender> spring(String url, int callers) {
    HikariDataSource pool = pool(url, callers);
    String product = url.startsWith("jdbc:postgresql") ? "postgresql" : "mysql";
    var schema =
        new ClassPathResource("org/springframework/integration/jdbc/schema-" + product + ".sql");
    new ResourceDatabasePopulator(true, false, null, schema).execute(pool);
    var repository = new DefaultLockRepository(pool);
    repository.setTransactionManager(new DataSourceTransactionManager(pool));
    repository.afterPropertiesSet();
    repository.afterSingletonsInstantiated();
    var registry = new JdbcLockRegistry(repository);
    registry.setIdleBetweenTries(Duration.ofMillis(1));
    return caller -> new Contender(Contender.cycleOf(registry.obtain("bench:" + caller)), null);
  }

  private static HikariDataSource pool(String url, int callers) {
    var pool = new HikariDataSource();
    pool.setJdbcUrl(url);
    pool.setMaximumPoolSize(callers);
    return pool;
  }
}
