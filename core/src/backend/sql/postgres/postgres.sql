-- dlock's tables on PostgreSQL, format 1. Run this in one transaction.
-- Clients need SELECT, INSERT, UPDATE and DELETE on each.

CREATE TABLE dlock_claims (
  client bytea NOT NULL,
  claim bigint NOT NULL,
  name bytea NOT NULL,
  ticket bigint GENERATED ALWAYS AS IDENTITY (CACHE 1),
  mode integer NOT NULL,
  expires timestamptz NOT NULL,
  holder bytea NOT NULL,
  joined timestamptz NOT NULL DEFAULT clock_timestamp(),
  revoked boolean NOT NULL DEFAULT false,
  PRIMARY KEY (client, claim)
);

CREATE INDEX dlock_queues ON dlock_claims (name, ticket);

-- Tokens keep rising if the tables are dropped and made again.
SELECT setval(
  pg_get_serial_sequence(pg_typeof(CAST(NULL AS dlock_claims))::text, 'ticket'),
  (extract(epoch FROM now()) * 1000000)::bigint
);

CREATE TABLE dlock_names (
  name bytea PRIMARY KEY,
  expires timestamptz NOT NULL
);

CREATE TABLE dlock_cells (
  name bytea PRIMARY KEY,
  version bigint GENERATED ALWAYS AS IDENTITY (CACHE 1),
  written timestamptz NOT NULL,
  data bytea NOT NULL
);

SELECT setval(
  pg_get_serial_sequence(pg_typeof(CAST(NULL AS dlock_cells))::text, 'version'),
  (extract(epoch FROM now()) * 1000000)::bigint
);

CREATE TABLE dlock_buckets (
  bucket integer PRIMARY KEY,
  deletions bigint NOT NULL
);

INSERT INTO dlock_buckets SELECT generate_series(0, 63), 0;

CREATE TABLE dlock_meta (
  format integer PRIMARY KEY,
  mode text
);

INSERT INTO dlock_meta (format) VALUES (1);
