-- One row a run. All but `lease` can be worked out from its events; it is here to be listed quickly.
CREATE TABLE runs (
    id            TEXT PRIMARY KEY,
    checkout      TEXT NOT NULL,
    flow          TEXT NOT NULL,
    title         TEXT NOT NULL,
    -- Equal for runs that the same command started. Null once such a command should start afresh.
    command_key   TEXT,
    -- 1 for a trial of an eval, which is listed only with its eval.
    is_trial      BIGINT NOT NULL,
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

CREATE INDEX runs_by_start ON runs (started_us) WHERE is_trial = 0;
CREATE INDEX runs_by_checkout ON runs (checkout, started_us) WHERE is_trial = 0;
CREATE INDEX runs_by_command ON runs (command_key, started_us) WHERE command_key IS NOT NULL;

CREATE TABLE events (
    run  TEXT NOT NULL REFERENCES runs (id),
    seq  BIGINT NOT NULL,
    body TEXT NOT NULL,
    PRIMARY KEY (run, seq)
);

CREATE TABLE evals (
    id         TEXT PRIMARY KEY,
    -- Equal for evals of the same cases on the same harness. Null once the eval has its verdict.
    resume_key TEXT,
    started_us BIGINT NOT NULL,
    report     TEXT
);

CREATE INDEX evals_by_key ON evals (resume_key);

-- What one trial came to. Its trace is that of the run.
CREATE TABLE trials (
    eval   TEXT NOT NULL REFERENCES evals (id),
    run    TEXT NOT NULL REFERENCES runs (id),
    result TEXT NOT NULL,
    PRIMARY KEY (eval, run)
);
