PRAGMA foreign_keys = OFF;
BEGIN TRANSACTION;
CREATE TABLE batches (
    id            TEXT PRIMARY KEY,
    -- What its jobs have in common.
    errand        TEXT NOT NULL,
    -- By every worker that had one of its jobs, also one that died. Null if that is unknown.
    cost_usd      DOUBLE PRECISION,
    cost_is_exact BIGINT NOT NULL,
    opened_us     BIGINT NOT NULL
);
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
INSERT INTO "conversations" VALUES('cd4f5cda/waiting','ynbf2hg5rk',2,'{"format":1,"user":{"id":"u1"},"language":null,"translations":{},"tasks":[{"use_case":"refund","serial":1,"facts":{"amount":{"value":40,"origin":"form","quote":null}},"prefill":null,"prefilled":[],"form":null,"asked":null,"missing":[],"pending":{"kind":"refund","payloadHash":"94c0dd1fb850587b1c54e3992cfef190a92a1f21f75522e124724940eb8c0a52","payload":{"amount":40}},"seen":["94c0dd1fb850587b1c54e3992cfef190a92a1f21f75522e124724940eb8c0a52","2027-01-04T13:23:25.448784048Z"],"misfilled":null,"declined":null,"needs_consent":false}],"serial":1,"ended":null,"answered_aside":false,"tool_results":[],"recent":[["assistant","Please tell me: amount"],["assistant","Please check this: Ask for a refund\n- amount: 40\nShall I go ahead?"]],"attachments":[],"open":null,"intent":null,"desk":null,"outbox":[],"worked_ms":5}',0,1799069005448945,NULL,NULL);
INSERT INTO "conversations" VALUES('cd4f5cda/handed','9ahmykekdd',1,'{"format":1,"user":{"id":"u2"},"language":null,"translations":{},"tasks":[],"serial":1,"ended":null,"answered_aside":false,"tool_results":[],"recent":[["assistant","I have passed this to a person, who will reply here."]],"attachments":[],"open":null,"intent":null,"desk":{"id":"9ahmykekdd-1","has_replied":false},"outbox":[],"worked_ms":2}',0,1799069005591212,NULL,NULL);
CREATE TABLE entries (
    conversation TEXT NOT NULL REFERENCES conversations (id),
    version      BIGINT NOT NULL,
    -- The sender's id for the message that `answer` answers.
    message      TEXT,
    answer       TEXT,
    events       TEXT NOT NULL,
    PRIMARY KEY (conversation, version)
);
INSERT INTO "entries" VALUES('cd4f5cda/waiting',1,'user:evyz57mq8g','{"reply":"Please tell me: amount","files":[],"state":{"activeUseCase":"refund","phase":"collecting","collectedFacts":[],"missingFields":["amount"],"pendingAction":null,"lastToolResults":[]},"form":[{"fieldId":"amount","schema":{"type":"number"}}]}','[{"at":"2027-01-04T13:23:25.395016263Z","worked_ms":4,"type":"decided","that":"received","message":{"id":"evyz57mq8g","start":"refund","user":{"id":"u1"}}},{"at":"2027-01-04T13:23:25.395131475Z","worked_ms":5,"type":"decided","that":"started","use_case":"refund"},{"at":"2027-01-04T13:23:25.39513545Z","worked_ms":5,"type":"decided","that":"commanded","command":{"do":"start","use_case":"refund"},"refused":null},{"at":"2027-01-04T13:23:25.395382069Z","worked_ms":5,"type":"message","text":"Please tell me: amount"}]');
INSERT INTO "entries" VALUES('cd4f5cda/waiting',2,'user:n66g7sg2t5','{"reply":"Please check this: Ask for a refund\n- amount: 40\nShall I go ahead?","files":[],"state":{"activeUseCase":"refund","phase":"awaiting_confirmation","collectedFacts":[{"fieldId":"amount","value":40,"source":"form"}],"missingFields":[],"pendingAction":{"kind":"refund","payloadHash":"94c0dd1fb850587b1c54e3992cfef190a92a1f21f75522e124724940eb8c0a52","payload":{"amount":40}},"lastToolResults":[]}}','[{"at":"2027-01-04T13:23:25.448353065Z","worked_ms":5,"type":"decided","that":"received","message":{"id":"n66g7sg2t5","fields":{"amount":40},"user":{"id":"u1"}}},{"at":"2027-01-04T13:23:25.448501807Z","worked_ms":5,"type":"decided","that":"commanded","command":{"do":"set","field":"amount","value":40},"refused":null},{"at":"2027-01-04T13:23:25.448692161Z","worked_ms":5,"type":"decided","that":"proposed","tool":"refund","payload":{"amount":40},"hash":"94c0dd1fb850587b1c54e3992cfef190a92a1f21f75522e124724940eb8c0a52"},{"at":"2027-01-04T13:23:25.448781685Z","worked_ms":5,"type":"message","text":"Please check this: Ask for a refund\n- amount: 40\nShall I go ahead?"}]');
INSERT INTO "entries" VALUES('cd4f5cda/handed',1,'user:mv42tnww8v','{"reply":"I have passed this to a person, who will reply here.","files":[],"state":{"activeUseCase":null,"phase":"handed_off","collectedFacts":[],"missingFields":[],"pendingAction":null,"lastToolResults":[],"handover":"9ahmykekdd-1"}}','[{"at":"2027-01-04T13:23:25.590797475Z","worked_ms":2,"type":"decided","that":"received","message":{"id":"mv42tnww8v","hand_over":true,"user":{"id":"u2"}}},{"at":"2027-01-04T13:23:25.590895171Z","worked_ms":2,"type":"decided","that":"commanded","command":{"do":"hand_over"},"refused":null},{"at":"2027-01-04T13:23:25.591022371Z","worked_ms":2,"type":"decided","that":"handed_over","id":"9ahmykekdd-1","queue":"default","reason":"The user asked for a person."},{"at":"2027-01-04T13:23:25.591086036Z","worked_ms":2,"type":"message","text":"I have passed this to a person, who will reply here."}]');
CREATE TABLE eval_cases (
    eval    TEXT NOT NULL REFERENCES evals (id),
    case_id TEXT NOT NULL,
    number  BIGINT NOT NULL,
    result  TEXT NOT NULL,
    PRIMARY KEY (eval, case_id)
);
INSERT INTO "eval_cases" VALUES('h37s5dhvdj','reads',0,'{"id":"reads","suite":".tackroom/evals/cases.jsonl","tags":[],"digest":"700a8034d642e4c2","verdict":"pass","reason":"","replayed":false,"stale":null,"trials":1,"passes":1,"errors":0,"rate":{"estimate":1.0,"low":0.20654931179180275,"high":1.0},"pass_k":[1.0],"run":"h37s5dhvdj-000000","checks":[],"cost_usd":0.0,"cost_is_estimate":false,"seconds":0.08,"model":"script:.tackroom/replies.yaml","agent_version":"0.1.0","before":null,"change":null}');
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
INSERT INTO "evals" VALUES('h37s5dhvdj','','@SCRATCH@/repo',NULL,1799069005008780,'{"purpose":{"eval":{"chosen":[],"against":null}},"harness":{"hash":"b329de244c4801ed","commit":"8eb3e4b452226bf2ffb46b717e91a9fa33e1d4b3"},"subject":"Start","is_edited":true,"least_trials":1,"most_trials":1,"is_replaying":false,"other_trials":0,"yard":"h37s5dhvdj"}','{"eval":{"eval":"h37s5dhvdj","verdict":"pass","reason":"1 case passed","agent_runs":1,"live_model_calls":2,"cost_usd":0.0,"cost_is_estimate":false,"seconds":0.457970772,"harness":{"hash":"b329de244c4801ed","commit":"8eb3e4b452226bf2ffb46b717e91a9fa33e1d4b3"},"sample":{"cases":1,"digest":"64c7aee034e6495e","models":["script:.tackroom/replies.yaml"],"trials":1,"passes":1,"errors":0,"rate":{"estimate":1.0,"low":0.20654931179180275,"high":1.0},"cost_usd":0.0,"cost_is_estimate":false,"seconds":0.08},"regressed":[],"compared":null,"baseline_saved":false,"tapes":null,"cases":[]}}');
CREATE TABLE events (
    run  TEXT NOT NULL REFERENCES runs (id),
    seq  BIGINT NOT NULL,
    body TEXT NOT NULL,
    PRIMARY KEY (run, seq)
);
INSERT INTO "events" VALUES('az8de26d6m',0,'{"at":"2027-01-04T13:23:24.2327041Z","worked_ms":0,"type":"run_started","run":"az8de26d6m","flow":"f","work":{"id":"az8de26d6m","title":"the task","body":"the task"},"issue":null,"checkout":"@SCRATCH@/repo","base":"8eb3e4b452226bf2ffb46b717e91a9fa33e1d4b3","base_tree":"619cc188b92dc9dd2bec95a8d8f93225be5ea19a","base_branch":"main","left_out":0,"branch":"tackroom/the-task-az8de26d6m","worktree":"@SCRATCH@/state/worktrees/az8de26d6m","harness":{"hash":"27db77bb4feb755b","commit":"8eb3e4b452226bf2ffb46b717e91a9fa33e1d4b3"},"agent":null,"case":null,"version":"0.1.0"}');
INSERT INTO "events" VALUES('az8de26d6m',1,'{"at":"2027-01-04T13:23:24.537652137Z","worked_ms":304,"type":"workspace_ready"}');
INSERT INTO "events" VALUES('az8de26d6m',2,'{"at":"2027-01-04T13:23:24.537703644Z","worked_ms":305,"step":"first","visit":1,"type":"visit_started","before":"619cc188b92dc9dd2bec95a8d8f93225be5ea19a","may_write":true}');
INSERT INTO "events" VALUES('az8de26d6m',3,'{"at":"2027-01-04T13:23:24.537936602Z","worked_ms":305,"step":"first","visit":1,"type":"prepared","inputs":{},"prepared":null,"tree":"619cc188b92dc9dd2bec95a8d8f93225be5ea19a"}');
INSERT INTO "events" VALUES('az8de26d6m',4,'{"at":"2027-01-04T13:23:24.538251031Z","worked_ms":305,"step":"first","visit":1,"type":"attempt_started","attempt":1,"agent":"builtin"}');
INSERT INTO "events" VALUES('az8de26d6m',5,'{"at":"2027-01-04T13:23:24.568822512Z","worked_ms":336,"step":"first","visit":1,"type":"session","agent":"builtin","version":"0.1.0","model":"script:.tackroom/replies.yaml","id":null}');
INSERT INTO "events" VALUES('az8de26d6m',6,'{"at":"2027-01-04T13:23:24.568839457Z","worked_ms":336,"step":"first","visit":1,"type":"instructions","source":"system","text":"You are a coding agent in a git repository. Paths are relative to its root. Nobody will answer questions. Code checks your work, so claim nothing that you did not do. Use the tools to read the code, make the change, and test it. Never weaken a test to make it pass. Do not commit. When you are done, call `finish` with your answer."}');
INSERT INTO "events" VALUES('az8de26d6m',7,'{"at":"2027-01-04T13:23:24.568979726Z","worked_ms":336,"step":"first","visit":1,"type":"prompt","text":"Look"}');
INSERT INTO "events" VALUES('az8de26d6m',8,'{"at":"2027-01-04T13:23:24.568980938Z","worked_ms":336,"step":"first","visit":1,"type":"tool_call","id":"call_1_1","name":"read_file","input":{"path":"README.md"},"action":{"is":"read_file","path":"README.md"}}');
INSERT INTO "events" VALUES('az8de26d6m',9,'{"at":"2027-01-04T13:23:24.568999696Z","worked_ms":336,"step":"first","visit":1,"type":"spent","model":"script:.tackroom/replies.yaml","calls":1,"usage":{"input":0,"output":0,"cache_read":0,"cache_write":0},"cost":{"known":0.0},"latency_ms":null}');
INSERT INTO "events" VALUES('az8de26d6m',10,'{"at":"2027-01-04T13:23:24.569006546Z","worked_ms":336,"step":"first","visit":1,"type":"tool_result","id":"call_1_1","ok":true,"output":"1\tA project."}');
INSERT INTO "events" VALUES('az8de26d6m',11,'{"at":"2027-01-04T13:23:24.569007658Z","worked_ms":336,"step":"first","visit":1,"type":"tool_call","id":"call_2_1","name":"finish","input":{"n":7},"action":null}');
INSERT INTO "events" VALUES('az8de26d6m',12,'{"at":"2027-01-04T13:23:24.569011063Z","worked_ms":336,"step":"first","visit":1,"type":"spent","model":"script:.tackroom/replies.yaml","calls":1,"usage":{"input":0,"output":0,"cache_read":0,"cache_write":0},"cost":{"known":0.0},"latency_ms":null}');
INSERT INTO "events" VALUES('az8de26d6m',13,'{"at":"2027-01-04T13:23:24.569011694Z","worked_ms":336,"step":"first","visit":1,"type":"tool_result","id":"call_2_1","ok":true,"output":"Received."}');
INSERT INTO "events" VALUES('az8de26d6m',14,'{"at":"2027-01-04T13:23:24.589463023Z","worked_ms":356,"step":"first","visit":1,"type":"attempt_ended","tree":"619cc188b92dc9dd2bec95a8d8f93225be5ea19a","reply":{"text":"","output":{"n":7},"failure":null}}');
INSERT INTO "events" VALUES('az8de26d6m',15,'{"at":"2027-01-04T13:23:24.599449565Z","worked_ms":366,"step":"first","visit":1,"type":"judging","tree":"619cc188b92dc9dd2bec95a8d8f93225be5ea19a"}');
INSERT INTO "events" VALUES('az8de26d6m',16,'{"at":"2027-01-04T13:23:24.600619742Z","worked_ms":367,"step":"first","visit":1,"type":"checking","name":"run"}');
INSERT INTO "events" VALUES('az8de26d6m',17,'{"at":"2027-01-04T13:23:24.63411809Z","worked_ms":401,"step":"first","visit":1,"type":"checked","name":"run","verdict":"pass","log":"`true`: exit 0","key":"step.0"}');
INSERT INTO "events" VALUES('az8de26d6m',18,'{"at":"2027-01-04T13:23:24.634196917Z","worked_ms":401,"step":"first","visit":1,"type":"judged","verdict":"pass","reason":""}');
INSERT INTO "events" VALUES('az8de26d6m',19,'{"at":"2027-01-04T13:23:24.634260632Z","worked_ms":401,"step":"first","visit":1,"type":"visit_ended","ok":true,"tree":"619cc188b92dc9dd2bec95a8d8f93225be5ea19a","commit":null}');
INSERT INTO "events" VALUES('az8de26d6m',20,'{"at":"2027-01-04T13:23:24.634431047Z","worked_ms":401,"step":"first","visit":1,"type":"routed","to":"agree","reason":"it is ok"}');
INSERT INTO "events" VALUES('az8de26d6m',21,'{"at":"2027-01-04T13:23:24.634442183Z","worked_ms":401,"step":"agree","visit":1,"type":"visit_started","before":"619cc188b92dc9dd2bec95a8d8f93225be5ea19a","may_write":false}');
INSERT INTO "events" VALUES('az8de26d6m',22,'{"at":"2027-01-04T13:23:24.634493921Z","worked_ms":401,"step":"agree","visit":1,"type":"prepared","inputs":{},"prepared":null,"tree":"619cc188b92dc9dd2bec95a8d8f93225be5ea19a"}');
INSERT INTO "events" VALUES('az8de26d6m',23,'{"at":"2027-01-04T13:23:24.634669573Z","worked_ms":401,"step":"agree","visit":1,"type":"asked","tree":"619cc188b92dc9dd2bec95a8d8f93225be5ea19a","question":"Go on?"}');
INSERT INTO "events" VALUES('az8de26d6m',24,'{"at":"2027-01-04T13:23:24.652363497Z","worked_ms":419,"type":"run_stopped","status":"paused","reason":"Go on?"}');
INSERT INTO "events" VALUES('h37s5dhvdj-000000',0,'{"at":"2027-01-04T13:23:25.097719178Z","worked_ms":0,"type":"run_started","run":"h37s5dhvdj-000000","flow":"prompt","work":{"id":"reads","title":"Look","body":"Look"},"issue":null,"checkout":"@SCRATCH@/repo","base":"50d7e9b63d43d9b6476a8644b63b61f9a3e6053f","base_tree":"b329de244c4801edac7f48dcfd1a5ed6cfc2737e","base_branch":null,"left_out":0,"branch":"main","worktree":"@SCRATCH@/state/evals/h37s5dhvdj/h37s5dhvdj-000000/work","harness":{"hash":"b329de244c4801ed","commit":"8eb3e4b452226bf2ffb46b717e91a9fa33e1d4b3"},"agent":null,"case":"reads","version":"0.1.0"}');
INSERT INTO "events" VALUES('h37s5dhvdj-000000',1,'{"at":"2027-01-04T13:23:25.159286382Z","worked_ms":61,"type":"workspace_ready"}');
INSERT INTO "events" VALUES('h37s5dhvdj-000000',2,'{"at":"2027-01-04T13:23:25.159308565Z","worked_ms":61,"step":"prompt","visit":1,"type":"visit_started","before":"b329de244c4801edac7f48dcfd1a5ed6cfc2737e","may_write":true}');
INSERT INTO "events" VALUES('h37s5dhvdj-000000',3,'{"at":"2027-01-04T13:23:25.159535324Z","worked_ms":61,"step":"prompt","visit":1,"type":"prepared","inputs":{},"prepared":null,"tree":"b329de244c4801edac7f48dcfd1a5ed6cfc2737e"}');
INSERT INTO "events" VALUES('h37s5dhvdj-000000',4,'{"at":"2027-01-04T13:23:25.162306359Z","worked_ms":64,"step":"prompt","visit":1,"type":"attempt_started","attempt":1,"agent":"builtin"}');
INSERT INTO "events" VALUES('h37s5dhvdj-000000',5,'{"at":"2027-01-04T13:23:25.167129186Z","worked_ms":69,"step":"prompt","visit":1,"type":"session","agent":"builtin","version":"0.1.0","model":"script:.tackroom/replies.yaml","id":null}');
INSERT INTO "events" VALUES('h37s5dhvdj-000000',6,'{"at":"2027-01-04T13:23:25.167137298Z","worked_ms":69,"step":"prompt","visit":1,"type":"instructions","source":"system","text":"You are a coding agent in a git repository. Paths are relative to its root. Nobody will answer questions. Code checks your work, so claim nothing that you did not do. Use the tools to read the code, make the change, and test it. Never weaken a test to make it pass. Do not commit. When you are done, reply with a short summary and no tool call."}');
INSERT INTO "events" VALUES('h37s5dhvdj-000000',7,'{"at":"2027-01-04T13:23:25.1672658Z","worked_ms":69,"step":"prompt","visit":1,"type":"prompt","text":"Look"}');
INSERT INTO "events" VALUES('h37s5dhvdj-000000',8,'{"at":"2027-01-04T13:23:25.167266991Z","worked_ms":69,"step":"prompt","visit":1,"type":"tool_call","id":"call_1_1","name":"read_file","input":{"path":"README.md"},"action":{"is":"read_file","path":"README.md"}}');
INSERT INTO "events" VALUES('h37s5dhvdj-000000',9,'{"at":"2027-01-04T13:23:25.167285599Z","worked_ms":69,"step":"prompt","visit":1,"type":"spent","model":"script:.tackroom/replies.yaml","calls":1,"usage":{"input":0,"output":0,"cache_read":0,"cache_write":0},"cost":{"known":0.0},"latency_ms":null}');
INSERT INTO "events" VALUES('h37s5dhvdj-000000',10,'{"at":"2027-01-04T13:23:25.167298258Z","worked_ms":69,"step":"prompt","visit":1,"type":"tool_result","id":"call_1_1","ok":false,"output":"There is no README.md. Use read_file on a folder, such as `.`, to list it."}');
INSERT INTO "events" VALUES('h37s5dhvdj-000000',11,'{"at":"2027-01-04T13:23:25.167304688Z","worked_ms":69,"step":"prompt","visit":1,"type":"message","text":"{\"n\":7}"}');
INSERT INTO "events" VALUES('h37s5dhvdj-000000',12,'{"at":"2027-01-04T13:23:25.167305649Z","worked_ms":69,"step":"prompt","visit":1,"type":"spent","model":"script:.tackroom/replies.yaml","calls":1,"usage":{"input":0,"output":0,"cache_read":0,"cache_write":0},"cost":{"known":0.0},"latency_ms":null}');
INSERT INTO "events" VALUES('h37s5dhvdj-000000',13,'{"at":"2027-01-04T13:23:25.167426069Z","worked_ms":69,"step":"prompt","visit":1,"type":"attempt_ended","tree":"b329de244c4801edac7f48dcfd1a5ed6cfc2737e","reply":{"text":"{\"n\":7}","output":null,"failure":null}}');
INSERT INTO "events" VALUES('h37s5dhvdj-000000',14,'{"at":"2027-01-04T13:23:25.167480961Z","worked_ms":69,"step":"prompt","visit":1,"type":"judging","tree":"b329de244c4801edac7f48dcfd1a5ed6cfc2737e"}');
INSERT INTO "events" VALUES('h37s5dhvdj-000000',15,'{"at":"2027-01-04T13:23:25.177128868Z","worked_ms":79,"step":"prompt","visit":1,"type":"judged","verdict":"pass","reason":""}');
INSERT INTO "events" VALUES('h37s5dhvdj-000000',16,'{"at":"2027-01-04T13:23:25.177182398Z","worked_ms":79,"step":"prompt","visit":1,"type":"visit_ended","ok":true,"tree":"b329de244c4801edac7f48dcfd1a5ed6cfc2737e","commit":null}');
INSERT INTO "events" VALUES('h37s5dhvdj-000000',17,'{"at":"2027-01-04T13:23:25.177219623Z","worked_ms":79,"step":"prompt","visit":1,"type":"routed","to":"done","reason":"it is ok"}');
INSERT INTO "events" VALUES('h37s5dhvdj-000000',18,'{"at":"2027-01-04T13:23:25.177228006Z","worked_ms":79,"type":"judging","tree":"b329de244c4801edac7f48dcfd1a5ed6cfc2737e"}');
INSERT INTO "events" VALUES('h37s5dhvdj-000000',19,'{"at":"2027-01-04T13:23:25.17759961Z","worked_ms":79,"type":"checked","name":"tools","verdict":"pass","log":"1 tool call, all within the rules","key":"case.0"}');
INSERT INTO "events" VALUES('h37s5dhvdj-000000',20,'{"at":"2027-01-04T13:23:25.1776328Z","worked_ms":79,"type":"judged","verdict":"pass","reason":""}');
INSERT INTO "events" VALUES('h37s5dhvdj-000000',21,'{"at":"2027-01-04T13:23:25.177718938Z","worked_ms":80,"type":"run_stopped","status":"done","reason":"every check passed"}');
CREATE TABLE handovers (
    id           TEXT PRIMARY KEY,
    conversation TEXT NOT NULL REFERENCES conversations (id),
    queue        TEXT NOT NULL,
    body         TEXT NOT NULL,
    opened_us    BIGINT NOT NULL,
    -- Null while a person has the conversation.
    released_us  BIGINT
);
INSERT INTO "handovers" VALUES('9ahmykekdd-1','cd4f5cda/handed','default','{"id":"9ahmykekdd-1","conversation":"handed","user":{"id":"u2"},"queue":"default","reason":"The user asked for a person.","useCase":null,"fields":{},"opened":"2027-01-04T13:23:25.590907359Z"}',1799069005591212,NULL);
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
INSERT INTO "runs" VALUES('az8de26d6m','@SCRATCH@/repo','f','the task','4e9c862279e624880d108a153269c321e14e4ab158159525c06eb94059d98045',0,'paused','Go on?',0.0,1,419,1799069004232704,1,'','',0,1799069004652000);
INSERT INTO "runs" VALUES('h37s5dhvdj-000000','@SCRATCH@/repo','prompt','Look',NULL,1,'done','every check passed',0.0,1,80,1799069005097719,1,'','',0,0);
CREATE TABLE tackroom_format (format BIGINT PRIMARY KEY);
INSERT INTO "tackroom_format" VALUES(1);
CREATE TABLE trials (
    eval    TEXT NOT NULL REFERENCES evals (id),
    case_id TEXT NOT NULL,
    run     TEXT NOT NULL REFERENCES runs (id),
    result  TEXT NOT NULL,
    PRIMARY KEY (eval, case_id, run)
);
INSERT INTO "trials" VALUES('h37s5dhvdj','reads','h37s5dhvdj-000000','{"case":"reads","arm":"candidate","index":0,"run":"h37s5dhvdj-000000","verdict":"pass","reason":"","checks":[{"name":"tools","verdict":"pass","log":"1 tool call, all within the rules","key":"case.0"}],"title":"Look","answer":"{\"n\":7}","cost":{"known":0.0},"seconds":0.08,"model_calls":2,"model":"script:.tackroom/replies.yaml","agent_version":"0.1.0","harness":{"hash":"b329de244c4801ed","commit":"8eb3e4b452226bf2ffb46b717e91a9fa33e1d4b3"},"met_outage":false}');
CREATE TABLE unnamed_project (
    one       BIGINT PRIMARY KEY,
    folder    TEXT NOT NULL,
    use_cases TEXT NOT NULL
);
CREATE INDEX runs_by_start ON runs (started_us) WHERE is_trial = 0;
CREATE INDEX runs_by_checkout ON runs (checkout, started_us) WHERE is_trial = 0;
CREATE INDEX runs_by_command ON runs (command_key, started_us) WHERE command_key IS NOT NULL;
CREATE INDEX runs_to_sift
    ON runs (status, flow, started_us DESC, id, machine, checkout, cost_usd, worked_ms, title, is_trial)
    WHERE is_trial = 0;
CREATE INDEX evals_by_key ON evals (resume_key);
CREATE INDEX evals_by_checkout ON evals (checkout, started_us);
CREATE INDEX conversations_unsettled ON conversations (id) WHERE unsettled = 1;
CREATE UNIQUE INDEX entries_by_message ON entries (conversation, message) WHERE message IS NOT NULL;
CREATE INDEX handovers_by_conversation ON handovers (conversation);
CREATE INDEX handovers_open ON handovers (opened_us, id) WHERE released_us IS NULL;
CREATE INDEX jobs_by_batch ON jobs (batch);
COMMIT;
