-- One row a conversation, rewritten by each change. Its size does not depend on its age.
CREATE TABLE conversations (
    id         TEXT PRIMARY KEY,
    -- New whenever the id is, so that a change to a deleted conversation cannot reach its successor.
    run        TEXT NOT NULL,
    -- Goes up by one with each change, which is stored only if it was made from the one before.
    version    BIGINT NOT NULL,
    state      TEXT NOT NULL,
    -- 1 while the state holds an action or a delivery that has yet to be finished.
    unsettled  BIGINT NOT NULL,
    changed_us BIGINT NOT NULL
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
