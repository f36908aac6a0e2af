ALTER TABLE jobs ADD COLUMN repository TEXT;
ALTER TABLE jobs ADD COLUMN baseline INTEGER NOT NULL DEFAULT 1; -- 0: later timings are not held against it

CREATE INDEX jobs_by_repository ON jobs (repository) WHERE repository IS NOT NULL;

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
    job     INTEGER REFERENCES jobs ON DELETE CASCADE,
    request BLOB CHECK ((request IS NULL) = (job IS NOT NULL))
) STRICT;

CREATE INDEX hook_jobs_by_run ON hook_jobs (run);
CREATE INDEX hook_jobs_by_job ON hook_jobs (job);

-- A forge's rate limit covers all of a hook's runs, and outlasts a restart.
CREATE TABLE hook_pauses (
    hook  TEXT PRIMARY KEY,
    until INTEGER NOT NULL
) STRICT;
