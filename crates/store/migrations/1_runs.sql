-- One row a run. All but `lease` can be worked out from its events; it is here to be listed quickly.
CREATE TABLE runs (
    id            TEXT PRIMARY KEY,
    checkout      TEXT NOT NULL,
    flow          TEXT NOT NULL,
    title         TEXT NOT NULL,
    -- Equal for runs that the same command started. Null once such a command should start afresh.
    command_key   TEXT,
    -- Null while a process drives the run, and after one died doing so.
    status        TEXT,
    reason        TEXT NOT NULL,
    cost_usd      DOUBLE PRECISION,
    cost_is_exact BIGINT NOT NULL,
    worked_ms     BIGINT NOT NULL,
    started_us    BIGINT NOT NULL,
    -- Goes up whenever a process takes the run over, which shuts out the one before.
    lease         BIGINT NOT NULL
);

CREATE INDEX runs_by_start ON runs (started_us);
CREATE INDEX runs_by_checkout ON runs (checkout, started_us);
CREATE INDEX runs_by_command ON runs (command_key, started_us);

CREATE TABLE events (
    run  TEXT NOT NULL REFERENCES runs (id),
    seq  BIGINT NOT NULL,
    body TEXT NOT NULL,
    PRIMARY KEY (run, seq)
);
