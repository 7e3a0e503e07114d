CREATE TABLE IF NOT EXISTS dlock_claims (
  client BLOB NOT NULL,
  claim INTEGER NOT NULL,
  name BLOB NOT NULL,
  ticket INTEGER NOT NULL,
  mode INTEGER NOT NULL,
  expires INTEGER NOT NULL, -- microseconds since the machine started
  holder BLOB NOT NULL,
  PRIMARY KEY (client, claim)
) WITHOUT ROWID;

CREATE INDEX IF NOT EXISTS dlock_queues ON dlock_claims (name, ticket);

CREATE TABLE IF NOT EXISTS dlock_meta (
  format INTEGER PRIMARY KEY,
  mode TEXT,
  boot TEXT,
  ticket INTEGER NOT NULL
);

-- Tokens keep rising if the file is deleted and made again.
INSERT OR IGNORE INTO dlock_meta VALUES (1, 'table', NULL, CAST(unixepoch('subsec') * 1000000 AS INTEGER));
