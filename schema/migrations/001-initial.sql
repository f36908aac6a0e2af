-- Times are milliseconds since 1970. Rows that lists read are small; large values have tables of their own.

CREATE TABLE jobs (
    seq          INTEGER PRIMARY KEY, -- the order of submission
    id           TEXT NOT NULL UNIQUE,
    -- A running job is 'queued' here: only the daemon's memory knows better, so a restart runs it again.
    state        TEXT NOT NULL CHECK (state IN ('queued', 'done', 'cancelled')),
    verdict      TEXT CHECK ((verdict IS NOT NULL) = (state = 'done')),
    name         TEXT,
    repository   TEXT,
    commit_id    TEXT,
    branch       TEXT,
    baseline     INTEGER NOT NULL DEFAULT 1, -- 0: later timings are not held against it
    seed         TEXT NOT NULL,
    owner        TEXT NOT NULL DEFAULT '', -- a token's name, or 'hook:NAME'
    submitted_at INTEGER NOT NULL,
    started_at   INTEGER,
    finished_at  INTEGER
) STRICT;

CREATE INDEX jobs_by_state ON jobs (state);
CREATE INDEX jobs_by_commit ON jobs (commit_id) WHERE commit_id IS NOT NULL;

CREATE TABLE requests (
    job  INTEGER PRIMARY KEY REFERENCES jobs ON DELETE CASCADE,
    body BLOB NOT NULL -- as it was posted
) STRICT;

CREATE TABLE labels (
    job   INTEGER NOT NULL REFERENCES jobs ON DELETE CASCADE,
    name  TEXT NOT NULL,
    value TEXT NOT NULL,
    PRIMARY KEY (job, name)
) STRICT, WITHOUT ROWID;

-- One row for each version and target, from submission on. The rest is set as a worker answers for it.
CREATE TABLE results (
    job         INTEGER NOT NULL REFERENCES jobs ON DELETE CASCADE,
    position    INTEGER NOT NULL,
    target      TEXT NOT NULL,
    wanted_llvm INTEGER NOT NULL DEFAULT 0, -- the major version that the request names
    verdict     TEXT,
    llvm        TEXT,
    machine     TEXT,
    started_at  INTEGER,
    summary     TEXT, -- the result's JSON, less its counterexample and cases
    PRIMARY KEY (job, position)
) STRICT, WITHOUT ROWID;

-- The whole result, where it is more than its summary.
CREATE TABLE result_details (
    job      INTEGER NOT NULL,
    position INTEGER NOT NULL,
    bytes    INTEGER NOT NULL, -- of the body, which SQLite would have to read to tell
    body     TEXT NOT NULL,
    PRIMARY KEY (job, position),
    FOREIGN KEY (job, position) REFERENCES results ON DELETE CASCADE
) STRICT;

CREATE TABLE artifacts (
    job      INTEGER NOT NULL,
    position INTEGER NOT NULL,
    name     TEXT NOT NULL,
    body     BLOB NOT NULL,
    PRIMARY KEY (job, position, name),
    FOREIGN KEY (job, position) REFERENCES results ON DELETE CASCADE
) STRICT;

-- Submissions that had an Idempotency-Key. Each made jobs in a row.
CREATE TABLE keyed_submissions (
    owner       TEXT NOT NULL,
    key         TEXT NOT NULL,
    fingerprint TEXT NOT NULL, -- SHA-256 of what was asked
    first_job   INTEGER NOT NULL,
    job_count   INTEGER NOT NULL,
    PRIMARY KEY (owner, key)
) STRICT, WITHOUT ROWID;

CREATE TABLE tokens (
    hash       TEXT PRIMARY KEY, -- SHA-256 of the secret
    name       TEXT NOT NULL,
    role       TEXT NOT NULL CHECK (role IN ('read', 'submit', 'worker', 'admin')),
    most_jobs  INTEGER,
    created_at INTEGER NOT NULL,
    revoked_at INTEGER
) STRICT, WITHOUT ROWID;

CREATE UNIQUE INDEX tokens_by_name ON tokens (name) WHERE revoked_at IS NULL;

-- One row. It tells this database's stream from others on a shared broker.
CREATE TABLE service (id TEXT NOT NULL) STRICT;
INSERT INTO service VALUES (hex(randomblob(8)));

-- What a webhook's delivery asks for: one commit's checks, and their status.
CREATE TABLE hook_runs (
    seq          INTEGER PRIMARY KEY,
    hook         TEXT NOT NULL,
    repository   TEXT NOT NULL,
    commit_id    TEXT NOT NULL,
    branch       TEXT NOT NULL,    -- that was pushed, or that a pull request comes from
    pull_request INTEGER NOT NULL, -- 0 for a push
    base_branch  TEXT,             -- only for a pull request from a fork, whose checks are the base's
    base_commit  TEXT,
    -- What comes next. Each step may be repeated after a crash.
    step         TEXT NOT NULL CHECK (step IN ('open', 'announce', 'read', 'submit', 'judge', 'report', 'done')),
    state        TEXT NOT NULL CHECK (state IN ('pending', 'success', 'failure', 'error', 'skipped')),
    description  TEXT,
    error        TEXT,
    attempts     INTEGER NOT NULL DEFAULT 0, -- of this step, that the forge failed
    due_at       INTEGER NOT NULL DEFAULT 0,
    received_at  INTEGER NOT NULL,
    UNIQUE (commit_id, repository, hook, branch, pull_request)
) STRICT;

CREATE INDEX hook_runs_unfinished ON hook_runs (hook) WHERE step != 'done';

-- A run's requests. The transaction that makes one a job also clears it here, so none is submitted twice.
CREATE TABLE hook_jobs (
    seq     INTEGER PRIMARY KEY,
    run     INTEGER NOT NULL REFERENCES hook_runs ON DELETE CASCADE,
    job     INTEGER REFERENCES jobs ON DELETE CASCADE DEFERRABLE INITIALLY DEFERRED,
    request BLOB CHECK ((request IS NULL) = (job IS NOT NULL))
) STRICT;

CREATE INDEX hook_jobs_by_run ON hook_jobs (run);
CREATE INDEX hook_jobs_by_job ON hook_jobs (job);

-- A forge's rate limit covers all of a hook's runs, and outlasts a restart.
CREATE TABLE hook_pauses (
    hook  TEXT PRIMARY KEY,
    until INTEGER NOT NULL
) STRICT;

-- What lists and history read, kept up in the transaction that changes a job. Each "recorder" view is a
-- procedure: inserting a job's seq runs its trigger.

-- Lists: the jobs that pass each filter, as bitmaps. server/store/sets.c has with_job and block_of.
CREATE TABLE job_sets (
    term  TEXT NOT NULL, -- FILTER=VALUE
    block INTEGER NOT NULL,
    bits  BLOB NOT NULL,
    UNIQUE (term, block)
) STRICT;

CREATE VIEW term_recorder (job, term) AS SELECT 0, '' WHERE 0;
CREATE TRIGGER record_term INSTEAD OF INSERT ON term_recorder WHEN new.term IS NOT NULL BEGIN
    INSERT INTO job_sets VALUES (new.term, block_of(new.job), with_job(NULL, new.job))
    ON CONFLICT DO UPDATE SET bits = with_job(bits, new.job);
END;

CREATE VIEW submission_recorder (job) AS SELECT 0 WHERE 0;
CREATE TRIGGER record_submission INSTEAD OF INSERT ON submission_recorder BEGIN
    INSERT INTO term_recorder
    SELECT seq, 'name=' || name FROM jobs WHERE seq = new.job UNION ALL
    SELECT seq, 'repository=' || repository FROM jobs WHERE seq = new.job UNION ALL
    SELECT seq, 'branch=' || branch FROM jobs WHERE seq = new.job UNION ALL
    SELECT seq, 'commit=' || commit_id FROM jobs WHERE seq = new.job UNION ALL
    SELECT job, 'target=' || target FROM results WHERE job = new.job UNION ALL
    SELECT job, 'label=' || name || '=' || value FROM labels WHERE job = new.job;
END;

-- History. A repository or branch that a job does not name is ''.
CREATE TABLE branches (
    id         INTEGER PRIMARY KEY,
    repository TEXT NOT NULL,
    name       TEXT NOT NULL,
    last_job   INTEGER NOT NULL,
    UNIQUE (repository, name)
) STRICT;

CREATE INDEX branches_by_last_job ON branches (last_job);

CREATE TABLE commits (
    branch    INTEGER NOT NULL,
    commit_id TEXT NOT NULL,
    first_job INTEGER NOT NULL,
    PRIMARY KEY (commit_id, branch)
) STRICT, WITHOUT ROWID;

CREATE INDEX commits_in_order ON commits (branch, first_job);

-- Tallies and tracks take each result four times: under its machine and under '', which stands for any, and
-- likewise for its LLVM. So a query costs the same however many of those there have been.
CREATE TABLE tallies (
    branch  INTEGER NOT NULL,
    target  TEXT NOT NULL,
    verdict TEXT NOT NULL,
    machine TEXT NOT NULL,
    llvm    TEXT NOT NULL,
    results INTEGER NOT NULL,
    slower  INTEGER NOT NULL,
    PRIMARY KEY (branch, machine, llvm, target, verdict)
) STRICT, WITHOUT ROWID;

CREATE TABLE tracks (
    id      INTEGER PRIMARY KEY,
    branch  INTEGER NOT NULL,
    name    TEXT NOT NULL,
    target  TEXT NOT NULL,
    machine TEXT NOT NULL,
    llvm    TEXT NOT NULL,
    UNIQUE (branch, machine, llvm, name, target)
) STRICT;

-- With the verdict in the key, the last result that differs from today's is a few seeks away.
CREATE TABLE points (
    track   INTEGER NOT NULL,
    verdict TEXT NOT NULL,
    point   INTEGER NOT NULL, -- a row of results: job * 256 + position
    PRIMARY KEY (track, verdict, point)
) STRICT, WITHOUT ROWID;

-- Passing machine code that later commits may be timed against.
CREATE TABLE baselines (
    job         INTEGER NOT NULL,
    position    INTEGER NOT NULL,
    repository  TEXT NOT NULL,
    branch      INTEGER NOT NULL,
    name        TEXT NOT NULL,
    target      TEXT NOT NULL,
    processor   TEXT NOT NULL, -- the machine, less its host name
    wanted_llvm INTEGER NOT NULL,
    PRIMARY KEY (job, position)
) STRICT, WITHOUT ROWID;

CREATE INDEX baselines_by_repository ON baselines (repository, name, target, processor, wanted_llvm, job);
CREATE INDEX baselines_by_branch ON baselines (branch, name, target, processor, wanted_llvm, job);

CREATE VIEW point_recorder (branch, name, target, machine, llvm, verdict, point, slower) AS
SELECT 0, '', '', '', '', '', 0, 0 WHERE 0;
CREATE TRIGGER record_point INSTEAD OF INSERT ON point_recorder BEGIN
    INSERT INTO tallies
    VALUES (new.branch, new.target, new.verdict, new.machine, new.llvm, 1, new.slower)
    ON CONFLICT DO UPDATE SET results = results + 1, slower = slower + new.slower;
    INSERT INTO tracks (branch, name, target, machine, llvm)
    SELECT new.branch, new.name, new.target, new.machine, new.llvm WHERE new.name != ''
    ON CONFLICT DO NOTHING;
    INSERT INTO points SELECT id, new.verdict, new.point FROM tracks
    WHERE (branch, name, target, machine, llvm) =
          (new.branch, new.name, new.target, new.machine, new.llvm);
END;

CREATE VIEW history_recorder (job, repository, branch, name, commit_id) AS
SELECT 0, '', '', '', '' WHERE 0;
CREATE TRIGGER record_history INSTEAD OF INSERT ON history_recorder BEGIN
    INSERT INTO branches (repository, name, last_job) VALUES (new.repository, new.branch, new.job)
    ON CONFLICT DO UPDATE SET last_job = max(last_job, new.job);

    INSERT INTO commits SELECT id, new.commit_id, new.job FROM branches
    WHERE (repository, name) = (new.repository, new.branch) AND new.commit_id != ''
    ON CONFLICT DO UPDATE SET first_job = new.job WHERE new.job < first_job;

    INSERT INTO point_recorder
    SELECT b.id, new.name, target, iif(m.own, machine, ''), iif(l.own, llvm, ''), verdict,
           job * 256 + position, summary ->> '$.timing.comparison.slower' IS 1
    FROM branches b CROSS JOIN results
    CROSS JOIN (SELECT 0 AS own UNION ALL SELECT 1) m CROSS JOIN (SELECT 0 AS own UNION ALL SELECT 1) l
    WHERE (b.repository, b.name) = (new.repository, new.branch) AND job = new.job
      AND (NOT m.own OR machine != '') AND (NOT l.own OR llvm != '');

    INSERT INTO baselines
    SELECT job, position, new.repository, b.id, new.name, target, substr(machine, instr(machine, '(')), wanted_llvm
    FROM branches b CROSS JOIN results r
    WHERE (b.repository, b.name) = (new.repository, new.branch) AND job = new.job AND verdict = 'pass'
      AND new.name != '' AND new.commit_id != '' AND summary ->> '$.info.code_hash' IS NOT NULL
      AND EXISTS (SELECT 1 FROM artifacts a WHERE (a.job, a.position, a.name) = (r.job, r.position, 'kernel.o'));
END;

CREATE VIEW ending_recorder (job) AS SELECT 0 WHERE 0;
CREATE TRIGGER record_ending INSTEAD OF INSERT ON ending_recorder BEGIN
    INSERT INTO term_recorder
    SELECT seq, 'state=' || state FROM jobs WHERE seq = new.job UNION ALL
    SELECT seq, 'verdict=' || verdict FROM jobs WHERE seq = new.job;

    INSERT INTO history_recorder
    SELECT seq, coalesce(repository, ''), coalesce(branch, ''), name, commit_id
    FROM jobs WHERE seq = new.job AND state = 'done' AND baseline;
END;
