PRAGMA foreign_keys=OFF;
BEGIN TRANSACTION;
CREATE TABLE migrations (format BIGINT PRIMARY KEY);
INSERT INTO migrations VALUES(1);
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
INSERT INTO runs VALUES('mexxa95yxd','@SCRATCH@/repo','f','the task','892d004661bfc075f87c76e5be834bfb1ed1b9c815bf640714ebad816447b82b',0,'paused','Go on?',0.0,1,92,1798911470062580,1);
CREATE TABLE events (
    run  TEXT NOT NULL REFERENCES runs (id),
    seq  BIGINT NOT NULL,
    body TEXT NOT NULL,
    PRIMARY KEY (run, seq)
);
INSERT INTO events VALUES('mexxa95yxd',0,'{"at":"2027-01-02T17:37:50.062580228Z","worked_ms":0,"type":"run_started","run":"mexxa95yxd","flow":"f","work":{"id":"mexxa95yxd","title":"the task","body":"the task"},"checkout":"@SCRATCH@/repo","base":"8eb3e4b452226bf2ffb46b717e91a9fa33e1d4b3","base_tree":"619cc188b92dc9dd2bec95a8d8f93225be5ea19a","left_out":0,"branch":"tackroom/the-task-mexxa95yxd","worktree":"@SCRATCH@/state/worktrees/mexxa95yxd","harness":{"hash":"3cde0021a355fae0","commit":"8eb3e4b452226bf2ffb46b717e91a9fa33e1d4b3"},"agent":null,"case":null,"version":"0.1.0"}');
INSERT INTO events VALUES('mexxa95yxd',1,'{"at":"2027-01-02T17:37:50.122811975Z","worked_ms":60,"type":"workspace_ready"}');
INSERT INTO events VALUES('mexxa95yxd',2,'{"at":"2027-01-02T17:37:50.122862129Z","worked_ms":60,"step":"first","visit":1,"type":"visit_started","before":"619cc188b92dc9dd2bec95a8d8f93225be5ea19a","may_write":true}');
INSERT INTO events VALUES('mexxa95yxd',3,'{"at":"2027-01-02T17:37:50.12324118Z","worked_ms":60,"step":"first","visit":1,"type":"prepared","inputs":{},"prepared":null,"tree":"619cc188b92dc9dd2bec95a8d8f93225be5ea19a"}');
INSERT INTO events VALUES('mexxa95yxd',4,'{"at":"2027-01-02T17:37:50.124155255Z","worked_ms":61,"step":"first","visit":1,"type":"attempt_started","attempt":1,"agent":"builtin"}');
INSERT INTO events VALUES('mexxa95yxd',5,'{"at":"2027-01-02T17:37:50.134170572Z","worked_ms":71,"step":"first","visit":1,"type":"session","agent":"builtin","version":"0.1.0","model":"script:.tackroom/replies.yaml","id":null}');
INSERT INTO events VALUES('mexxa95yxd',6,'{"at":"2027-01-02T17:37:50.134179869Z","worked_ms":71,"step":"first","visit":1,"type":"instructions","source":"system","text":"You are a coding agent in a git repository. Paths are relative to its root. Nobody will answer questions. Code checks your work, so claim nothing that you did not do. Use the tools to read the code, make the change, and test it. Never weaken a test to make it pass. Do not commit. When you are done, call `finish` with your answer."}');
INSERT INTO events VALUES('mexxa95yxd',7,'{"at":"2027-01-02T17:37:50.134305165Z","worked_ms":71,"step":"first","visit":1,"type":"prompt","text":"Look"}');
INSERT INTO events VALUES('mexxa95yxd',8,'{"at":"2027-01-02T17:37:50.134307629Z","worked_ms":71,"step":"first","visit":1,"type":"tool_call","id":"call_1_1","name":"read_file","input":{"path":"README.md"},"action":{"is":"read_file","path":"README.md"}}');
INSERT INTO events VALUES('mexxa95yxd',9,'{"at":"2027-01-02T17:37:50.134330171Z","worked_ms":71,"step":"first","visit":1,"type":"spent","model":"script:.tackroom/replies.yaml","calls":1,"usage":{"input":0,"output":0,"cache_read":0,"cache_write":0},"cost":{"known":0.0},"latency_ms":null}');
INSERT INTO events VALUES('mexxa95yxd',10,'{"at":"2027-01-02T17:37:50.134333458Z","worked_ms":71,"step":"first","visit":1,"type":"tool_result","id":"call_1_1","ok":true,"output":"1\tA project."}');
INSERT INTO events VALUES('mexxa95yxd',11,'{"at":"2027-01-02T17:37:50.13433509Z","worked_ms":71,"step":"first","visit":1,"type":"tool_call","id":"call_2_1","name":"finish","input":{"n":7},"action":null}');
INSERT INTO events VALUES('mexxa95yxd',12,'{"at":"2027-01-02T17:37:50.134341012Z","worked_ms":71,"step":"first","visit":1,"type":"spent","model":"script:.tackroom/replies.yaml","calls":1,"usage":{"input":0,"output":0,"cache_read":0,"cache_write":0},"cost":{"known":0.0},"latency_ms":null}');
INSERT INTO events VALUES('mexxa95yxd',13,'{"at":"2027-01-02T17:37:50.134341903Z","worked_ms":71,"step":"first","visit":1,"type":"tool_result","id":"call_2_1","ok":true,"output":"Received."}');
INSERT INTO events VALUES('mexxa95yxd',14,'{"at":"2027-01-02T17:37:50.136633863Z","worked_ms":74,"step":"first","visit":1,"type":"attempt_ended","tree":"619cc188b92dc9dd2bec95a8d8f93225be5ea19a","reply":{"text":"","output":{"n":7},"failure":null}}');
INSERT INTO events VALUES('mexxa95yxd',15,'{"at":"2027-01-02T17:37:50.137619983Z","worked_ms":75,"step":"first","visit":1,"type":"judging","tree":"619cc188b92dc9dd2bec95a8d8f93225be5ea19a"}');
INSERT INTO events VALUES('mexxa95yxd',16,'{"at":"2027-01-02T17:37:50.138461341Z","worked_ms":75,"step":"first","visit":1,"type":"checking","name":"run"}');
INSERT INTO events VALUES('mexxa95yxd',17,'{"at":"2027-01-02T17:37:50.150879516Z","worked_ms":88,"step":"first","visit":1,"type":"checked","name":"run","verdict":"pass","log":"`true`: exit 0","key":"step.0"}');
INSERT INTO events VALUES('mexxa95yxd',18,'{"at":"2027-01-02T17:37:50.150927816Z","worked_ms":88,"step":"first","visit":1,"type":"judged","verdict":"pass","reason":""}');
INSERT INTO events VALUES('mexxa95yxd',19,'{"at":"2027-01-02T17:37:50.150985344Z","worked_ms":88,"step":"first","visit":1,"type":"visit_ended","ok":true,"tree":"619cc188b92dc9dd2bec95a8d8f93225be5ea19a","commit":null}');
INSERT INTO events VALUES('mexxa95yxd',20,'{"at":"2027-01-02T17:37:50.151151135Z","worked_ms":88,"step":"first","visit":1,"type":"routed","to":"agree","reason":"it is ok"}');
INSERT INTO events VALUES('mexxa95yxd',21,'{"at":"2027-01-02T17:37:50.151165121Z","worked_ms":88,"step":"agree","visit":1,"type":"visit_started","before":"619cc188b92dc9dd2bec95a8d8f93225be5ea19a","may_write":false}');
INSERT INTO events VALUES('mexxa95yxd',22,'{"at":"2027-01-02T17:37:50.151238519Z","worked_ms":88,"step":"agree","visit":1,"type":"prepared","inputs":{},"prepared":null,"tree":"619cc188b92dc9dd2bec95a8d8f93225be5ea19a"}');
INSERT INTO events VALUES('mexxa95yxd',23,'{"at":"2027-01-02T17:37:50.151478028Z","worked_ms":88,"step":"agree","visit":1,"type":"asked","tree":"619cc188b92dc9dd2bec95a8d8f93225be5ea19a","question":"Go on?"}');
INSERT INTO events VALUES('mexxa95yxd',24,'{"at":"2027-01-02T17:37:50.155134648Z","worked_ms":92,"type":"run_stopped","status":"paused","reason":"Go on?"}');
CREATE TABLE evals (
    id         TEXT PRIMARY KEY,
    -- Equal for evals of the same cases on the same harness. Null once the eval has its verdict.
    resume_key TEXT,
    started_us BIGINT NOT NULL,
    report     TEXT
);
CREATE TABLE trials (
    eval   TEXT NOT NULL REFERENCES evals (id),
    run    TEXT NOT NULL REFERENCES runs (id),
    result TEXT NOT NULL,
    PRIMARY KEY (eval, run)
);
CREATE INDEX runs_by_start ON runs (started_us) WHERE is_trial = 0;
CREATE INDEX runs_by_checkout ON runs (checkout, started_us) WHERE is_trial = 0;
CREATE INDEX runs_by_command ON runs (command_key, started_us) WHERE command_key IS NOT NULL;
CREATE INDEX evals_by_key ON evals (resume_key);
COMMIT;
