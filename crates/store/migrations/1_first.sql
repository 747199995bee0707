-- One row a run. Up to `started_us` it can be worked out from its events, and is here to be listed quickly.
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
    lease         BIGINT NOT NULL,
    -- The state folder that has its worktree and lock, and its host's name. Empty in a SQLite file.
    machine       TEXT NOT NULL,
    machine_name  TEXT NOT NULL,
    -- 1 if the lease is a worker's, which has no lock there.
    is_lent       BIGINT NOT NULL DEFAULT 0,
    -- When the lease's holder last showed that it lives, by the database's clock.
    pulse_us      BIGINT NOT NULL DEFAULT 0
);

CREATE INDEX runs_by_start ON runs (started_us) WHERE is_trial = 0;
CREATE INDEX runs_by_checkout ON runs (checkout, started_us) WHERE is_trial = 0;
CREATE INDEX runs_by_command ON runs (command_key, started_us) WHERE command_key IS NOT NULL;
-- All that runs are counted, searched and sorted by, so that none of that reads a row's long reason.
CREATE INDEX runs_to_sift
    ON runs (status, flow, started_us DESC, id, machine, checkout, cost_usd, worked_ms, title, is_trial)
    WHERE is_trial = 0;

CREATE TABLE events (
    run  TEXT NOT NULL REFERENCES runs (id),
    seq  BIGINT NOT NULL,
    body TEXT NOT NULL,
    PRIMARY KEY (run, seq)
);

CREATE TABLE evals (
    id         TEXT PRIMARY KEY,
    machine    TEXT NOT NULL,
    checkout   TEXT NOT NULL,
    -- Equal for evals of the same cases on the same harness. Null once the eval has its verdict.
    resume_key TEXT,
    started_us BIGINT NOT NULL,
    -- What it set out to do.
    heading    TEXT NOT NULL,
    -- What it came to. Null until it stops.
    report     TEXT
);

CREATE INDEX evals_by_key ON evals (resume_key);
CREATE INDEX evals_by_checkout ON evals (checkout, started_us);

-- What one trial came to. Its trace is that of the run.
CREATE TABLE trials (
    eval    TEXT NOT NULL REFERENCES evals (id),
    case_id TEXT NOT NULL,
    run     TEXT NOT NULL REFERENCES runs (id),
    result  TEXT NOT NULL,
    PRIMARY KEY (eval, case_id, run)
);

-- What one case came to in an eval that has stopped.
CREATE TABLE eval_cases (
    eval    TEXT NOT NULL REFERENCES evals (id),
    case_id TEXT NOT NULL,
    number  BIGINT NOT NULL,
    result  TEXT NOT NULL,
    PRIMARY KEY (eval, case_id)
);

-- One row a conversation, rewritten by each change. Its size does not depend on its age.
CREATE TABLE conversations (
    id               TEXT PRIMARY KEY,
    -- New whenever the id is, so that a change to a deleted conversation cannot reach its successor.
    run              TEXT NOT NULL,
    -- Goes up by one with each change, which is stored only if it was made from the one before.
    version          BIGINT NOT NULL,
    state            TEXT NOT NULL,
    -- 1 while the state holds an action or a delivery that has yet to be finished.
    unsettled        BIGINT NOT NULL,
    changed_us       BIGINT NOT NULL,
    -- Who alone may deliver its replies, and until when by the database's clock.
    courier          TEXT,
    courier_until_us BIGINT
);

CREATE INDEX conversations_unsettled ON conversations (id) WHERE unsettled = 1;

-- What one change added to the trace, and the answer that it gave. Never rewritten.
CREATE TABLE entries (
    conversation TEXT NOT NULL REFERENCES conversations (id),
    version      BIGINT NOT NULL,
    -- The sender's id for the message that `answer` answers.
    message      TEXT,
    answer       TEXT,
    events       TEXT NOT NULL,
    PRIMARY KEY (conversation, version)
);

CREATE UNIQUE INDEX entries_by_message ON entries (conversation, message) WHERE message IS NOT NULL;

CREATE TABLE handovers (
    id           TEXT PRIMARY KEY,
    conversation TEXT NOT NULL REFERENCES conversations (id),
    queue        TEXT NOT NULL,
    body         TEXT NOT NULL,
    opened_us    BIGINT NOT NULL,
    -- Null while a person has the conversation.
    released_us  BIGINT
);

CREATE INDEX handovers_by_conversation ON handovers (conversation);
CREATE INDEX handovers_open ON handovers (opened_us, id) WHERE released_us IS NULL;

-- At most one row, and none in a SQLite file.
CREATE TABLE unnamed_project (
    one       BIGINT PRIMARY KEY,
    folder    TEXT NOT NULL,
    use_cases TEXT NOT NULL
);

-- Work that a cluster is asked for together: the trials of an eval, or one stretch of a run.
-- Nothing here outlasts that work.
CREATE TABLE batches (
    id            TEXT PRIMARY KEY,
    -- What its jobs have in common.
    errand        TEXT NOT NULL,
    -- By every worker that had one of its jobs, also one that died. Null if that is unknown.
    cost_usd      DOUBLE PRECISION,
    cost_is_exact BIGINT NOT NULL,
    opened_us     BIGINT NOT NULL
);

CREATE TABLE jobs (
    id       TEXT PRIMARY KEY,
    batch    TEXT NOT NULL REFERENCES batches (id) ON DELETE CASCADE,
    task     TEXT NOT NULL,
    -- 1 while it is wanted and has no outcome.
    is_open  BIGINT NOT NULL,
    -- Goes up whenever a worker takes it, which shuts out the one before.
    hold     BIGINT NOT NULL,
    -- Null unless one has it.
    worker   TEXT,
    pulse_us BIGINT,
    -- What its latest worker has added to the batch's cost.
    cost_usd DOUBLE PRECISION,
    outcome  TEXT,
    -- 1 if that stands when the job is posted again.
    is_final BIGINT NOT NULL
);

CREATE INDEX jobs_by_batch ON jobs (batch);
