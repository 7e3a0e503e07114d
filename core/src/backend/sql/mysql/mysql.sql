-- dlock's tables on MySQL and MariaDB, format 1. Times are UTC.
-- Clients need SELECT, INSERT, UPDATE and DELETE on each.

CREATE TABLE IF NOT EXISTS dlock_claims (
  client BINARY(16) NOT NULL,
  claim BIGINT NOT NULL,
  name VARBINARY(1024) NOT NULL,
  ticket BIGINT NOT NULL,
  mode INT NOT NULL,
  expires DATETIME(6) NOT NULL,
  holder VARBINARY(1024) NOT NULL,
  joined DATETIME(6) NOT NULL,
  revoked BOOLEAN NOT NULL DEFAULT FALSE,
  PRIMARY KEY (client, claim),
  KEY queues (name, ticket)
) ENGINE = InnoDB, ROW_FORMAT = DYNAMIC;

CREATE TABLE IF NOT EXISTS dlock_counters (
  stripe SMALLINT PRIMARY KEY,
  ticket BIGINT NOT NULL
) ENGINE = InnoDB;

INSERT IGNORE INTO dlock_counters
WITH RECURSIVE stripes (n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM stripes WHERE n < 255)
SELECT n, 0 FROM stripes;

CREATE TABLE IF NOT EXISTS dlock_names (
  name VARBINARY(1024) PRIMARY KEY,
  expires DATETIME(6) NOT NULL
) ENGINE = InnoDB, ROW_FORMAT = DYNAMIC;

CREATE TABLE IF NOT EXISTS dlock_cells (
  name VARBINARY(1040) PRIMARY KEY,
  version BIGINT NOT NULL,
  written DATETIME(6) NOT NULL,
  data MEDIUMBLOB NOT NULL
) ENGINE = InnoDB, ROW_FORMAT = DYNAMIC;

CREATE TABLE IF NOT EXISTS dlock_buckets (
  bucket SMALLINT PRIMARY KEY,
  deletions BIGINT NOT NULL,
  version BIGINT NOT NULL
) ENGINE = InnoDB;

INSERT IGNORE INTO dlock_buckets SELECT stripe, 0, 0 FROM dlock_counters WHERE stripe < 64;

CREATE TABLE IF NOT EXISTS dlock_meta (
  format INT PRIMARY KEY,
  mode VARCHAR(16)
) ENGINE = InnoDB;

INSERT IGNORE INTO dlock_meta (format) VALUES (1);
