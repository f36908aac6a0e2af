"""A database with many finished jobs, written without running them."""

import contextlib
import sqlite3

from harness import ROOT

# Rollups need functions that only the service has, so the first job that is posted brings them about.
RECORD_AT_FIRST_POST = """
CREATE TRIGGER record_stored_jobs AFTER INSERT ON requests WHEN NOT EXISTS (SELECT 1 FROM job_sets) BEGIN
    INSERT INTO submission_recorder SELECT seq FROM jobs WHERE seq < new.job;
    INSERT INTO ending_recorder SELECT seq FROM jobs WHERE seq < new.job;
END;
"""


@contextlib.contextmanager
def stored_jobs(path):
    """A connection to a new database, for rows of `jobs`, `results`, `labels` and `artifacts`."""
    migrations = sorted((ROOT / "schema/migrations").glob("*.sql"))
    with contextlib.closing(sqlite3.connect(path)) as db, db:
        db.executescript("PRAGMA synchronous = OFF;" + "".join(file.read_text() for file in migrations))
        db.executescript(f"PRAGMA application_id = 0x41535359; PRAGMA user_version = {len(migrations)}")
        db.executescript(RECORD_AT_FIRST_POST)
        yield db
