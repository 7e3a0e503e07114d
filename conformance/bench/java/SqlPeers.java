import com.zaxxer.hikari.HikariDataSource;
import java.time.Duration;
import java.time.Instant;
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

  static Contender shedLock(String url) {
    var template = new JdbcTemplate(pool(url));
    template.execute(
        "CREATE TABLE IF NOT EXISTS shedlock (name VARCHAR(64) PRIMARY KEY, lock_until TIMESTAMP(3)"
            + " NULL, locked_at TIMESTAMP(3) NULL, locked_by VARCHAR(255))");
    var settings = JdbcTemplateLockProvider.Configuration.builder().withJdbcTemplate(template);
    var provider = new JdbcTemplateLockProvider(settings.usingDbTime().build());
    return (feature, name) ->
        () -> {
          Duration ttl = Duration.ofSeconds(10);
          Duration cooldown = feature.equals("once") ? ttl : Duration.ZERO;
          var lock = new LockConfiguration(Instant.now(), name, ttl, cooldown);
          // It finds its own lock busy within the millisecond of a release.
          var held = provider.lock(lock);
          while (held.isEmpty()) {
            held = provider.lock(lock);
          }
          return held.get()::unlock;
        };
  }

  static Contender spring(String url) {
    HikariDataSource pool = pool(url);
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
    return (feature, name) -> Contender.of(feature, registry.obtain(name));
  }

  /** The least that any lock table does, whatever the feature. */
  static Contender bare(String url) {
    var template = new JdbcTemplate(pool(url));
    template.execute("CREATE TABLE IF NOT EXISTS bare (name VARCHAR(512) PRIMARY KEY)");
    return (feature, name) ->
        Contender.holding(
            () -> template.update("INSERT INTO bare VALUES (?)", name),
            () -> template.update("DELETE FROM bare WHERE name = ?", name));
  }

  private static HikariDataSource pool(String url) {
    var pool = new HikariDataSource();
    pool.setJdbcUrl(url);
    pool.setMaximumPoolSize(64);
    pool.setMinimumIdle(1);
    return pool;
  }
}
