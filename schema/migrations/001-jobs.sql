-- Times are milliseconds since 1970. Rows that lists read are small; large values have tables of their own.

CREATE TABLE jobs (
    seq          INTEGER PRIMARY KEY, -- the order of submission
    id           TEXT NOT NULL UNIQUE,
    -- A running job is 'queued' here: only the daemon's memory knows better, so a restart runs it again.
    state        TEXT NOT NULL CHECK (state IN ('queued', 'done', 'cancelled')),
    verdict      TEXT CHECK ((verdict IS NOT NULL) = (state = 'done')),
    name         TEXT,
    commit_id    TEXT,
    branch       TEXT,
    seed         TEXT NOT NULL,
    llvm         TEXT,
    machine      TEXT,
    submitted_at INTEGER NOT NULL,
    started_at   INTEGER,
    finished_at  INTEGER
) STRICT;

-- Every index ends in seq implicitly, so each yields its jobs newest first.
CREATE INDEX jobs_by_state ON jobs (state);
CREATE INDEX jobs_by_verdict ON jobs (verdict) WHERE verdict IS NOT NULL;
CREATE INDEX jobs_by_name ON jobs (name) WHERE name IS NOT NULL;
CREATE INDEX jobs_by_commit ON jobs (commit_id) WHERE commit_id IS NOT NULL;
CREATE INDEX jobs_by_branch ON jobs (branch) WHERE branch IS NOT NULL;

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

CREATE INDEX labels_by_text ON labels (name || '=' || value, job);

-- One row for each target, from submission on; verdict and summary are set when the job is done.
CREATE TABLE results (
    job      INTEGER NOT NULL REFERENCES jobs ON DELETE CASCADE,
    position INTEGER NOT NULL,
    target   TEXT NOT NULL,
    verdict  TEXT,
    summary  TEXT, -- the result's JSON, less its counterexample and cases
    PRIMARY KEY (job, position)
) STRICT, WITHOUT ROWID;

CREATE UNIQUE INDEX results_by_target ON results (target, job);

-- The whole result, where it is more than its summary.
CREATE TABLE result_details (
    job      INTEGER NOT NULL,
    position INTEGER NOT NULL,
    body     TEXT NOT NULL,
    PRIMARY KEY (job, position),
    FOREIGN KEY (job, position) REFERENCES results ON DELETE CASCADE
) STRICT;

CREATE TABLE artifacts (
    job    INTEGER NOT NULL REFERENCES jobs ON DELETE CASCADE,
    target TEXT NOT NULL,
    name   TEXT NOT NULL,
    body   BLOB NOT NULL,
    PRIMARY KEY (job, target, name)
) STRICT;
