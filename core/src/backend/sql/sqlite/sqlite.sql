CREATE TABLE IF NOT EXISTS dlock_claims (
  client BLOB NOT NULL,
  claim INTEGER NOT NULL,
  name BLOB NOT NULL,
  ticket INTEGER NOT NULL,
  mode INTEGER NOT NULL,
  expires INTEGER NOT NULL, -- microseconds since the machine started
  holder BLOB NOT NULL,
  joined INTEGER NOT NULL, -- on the same clock
  revoked INTEGER NOT NULL,
  PRIMARY KEY (client, claim)
) WITHOUT ROWID;

CREATE INDEX IF NOT EXISTS dlock_queues ON dlock_claims (name, ticket);

CREATE TABLE IF NOT EXISTS dlock_cells (
  name BLOB PRIMARY KEY,
  version INTEGER NOT NULL,
  written INTEGER NOT NULL, -- milliseconds since 1970
  boot TEXT,
  uptime INTEGER NOT NULL, -- microseconds from that boot to the write
  data BLOB NOT NULL
);

CREATE TABLE IF NOT EXISTS dlock_buckets (
  bucket INTEGER PRIMARY KEY,
  deletions INTEGER NOT NULL
);

WITH RECURSIVE buckets (n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM buckets WHERE n < 63)
INSERT OR IGNORE INTO dlock_buckets SELECT n, 0 FROM buckets;

CREATE TABLE IF NOT EXISTS dlock_meta (
  format INTEGER PRIMARY KEY,
  mode TEXT,
  boot TEXT,
  ticket INTEGER NOT NULL
);

-- Tokens keep rising if the file is deleted and made again.
INSERT OR IGNORE INTO dlock_meta VALUES (1, 'table', NULL, CAST(unixepoch('subsec') * 1000000 AS INTEGER));
