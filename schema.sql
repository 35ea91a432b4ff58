-- A study's database, format 1. A later format is a migration that runs after this file.
--
-- History tables only grow. Each of their rows names the audit entry that wrote it and has a random salt.
-- `chain` covers a digest of the salt and every other column, so no stored byte changes unnoticed.

CREATE TABLE audit (
    entry       INTEGER PRIMARY KEY,
    time        TEXT NOT NULL, -- UTC
    user        TEXT NOT NULL,
    action      TEXT NOT NULL,
    participant INTEGER
) STRICT;
CREATE INDEX audit_by_participant ON audit (participant) WHERE participant IS NOT NULL;

-- Each hash covers the one before, the audit entry, and the digests of the rows that the entry wrote.
CREATE TABLE chain (
    entry INTEGER PRIMARY KEY REFERENCES audit,
    hash  BLOB NOT NULL
) STRICT;

-- History ----------------------------------------------------------------------------------------------

-- An entry's words stand apart from it, because a reason may hold a name that has to be erased.
CREATE TABLE remarks (
    entry  INTEGER PRIMARY KEY REFERENCES audit,
    salt   BLOB NOT NULL,
    detail TEXT NOT NULL,
    reason TEXT NOT NULL
) STRICT;

CREATE TABLE protocols (
    version   INTEGER PRIMARY KEY,
    entry     INTEGER NOT NULL REFERENCES audit,
    salt      BLOB NOT NULL,
    effective TEXT NOT NULL,
    reconsent INTEGER NOT NULL CHECK (reconsent IN (0, 1)),
    bundle    TEXT NOT NULL -- JSON: study.toml and every file that it names
) STRICT;

CREATE TABLE participants (
    key   INTEGER PRIMARY KEY, -- random
    entry INTEGER NOT NULL REFERENCES audit,
    salt  BLOB NOT NULL,
    id    TEXT NOT NULL UNIQUE,
    site  TEXT NOT NULL
) STRICT;

CREATE TABLE records (
    row         INTEGER PRIMARY KEY,
    entry       INTEGER NOT NULL REFERENCES audit,
    salt        BLOB NOT NULL,
    participant INTEGER NOT NULL REFERENCES participants,
    visit       TEXT NOT NULL,
    form        TEXT NOT NULL,
    instance    INTEGER NOT NULL, -- 0 unless the form repeats
    version     INTEGER NOT NULL,
    protocol    INTEGER NOT NULL REFERENCES protocols,
    date        TEXT,             -- of the visit, not of its entry
    interviewer TEXT,             -- when it was not the user who typed it
    answers     TEXT NOT NULL,    -- JSON: text under field names
    UNIQUE (participant, visit, form, instance, version)
) STRICT;

CREATE TABLE allocations (
    row         INTEGER PRIMARY KEY,
    entry       INTEGER NOT NULL REFERENCES audit,
    salt        BLOB NOT NULL,
    participant INTEGER NOT NULL UNIQUE REFERENCES participants,
    protocol    INTEGER NOT NULL REFERENCES protocols,
    scheme      TEXT NOT NULL,
    levels      TEXT NOT NULL, -- JSON: the level of each factor
    stratum     TEXT NOT NULL,
    sequence    INTEGER,
    arm         TEXT NOT NULL,
    origin      TEXT NOT NULL CHECK (origin IN ('drawn', 'paper', 'imported')),
    date        TEXT,
    CHECK ((origin = 'drawn') = (sequence IS NOT NULL))
) STRICT;
CREATE UNIQUE INDEX one_participant_a_slot ON allocations (scheme, levels, sequence) WHERE sequence IS NOT NULL;

-- Everything else that is known of a participant (identity, locators, contacts, consent…) or, with no
-- participant, of the study (its seed, users, settings…). The highest version of an item is current.
CREATE TABLE facts (
    row         INTEGER PRIMARY KEY,
    entry       INTEGER NOT NULL REFERENCES audit,
    salt        BLOB NOT NULL,
    participant INTEGER REFERENCES participants,
    kind        TEXT NOT NULL,
    item        INTEGER NOT NULL,
    version     INTEGER NOT NULL,
    body        TEXT NOT NULL, -- JSON
    UNIQUE (participant, kind, item, version)
) STRICT;

-- The chain keeps an erased row's old digest, which tells nothing once the old salt is gone.
CREATE TABLE erasures (
    row        INTEGER PRIMARY KEY,
    entry      INTEGER NOT NULL REFERENCES audit,
    salt       BLOB NOT NULL,
    table_name TEXT NOT NULL,
    erased_row INTEGER NOT NULL,
    old_digest BLOB NOT NULL,
    new_digest BLOB NOT NULL,
    new_salt   BLOB NOT NULL UNIQUE
) STRICT;

-- Derived from history, and checked against it by `verify` ---------------------------------------------

-- What lists and searches read in place of answers. Pooled participants have a row too.
CREATE TABLE summaries (
    participant INTEGER PRIMARY KEY,
    revision    INTEGER NOT NULL,
    body        BLOB NOT NULL
) STRICT;
CREATE INDEX summaries_by_revision ON summaries (revision);

-- Drawn allocations, counted, so that the next one need not read them all.
CREATE TABLE tallies (
    scheme TEXT NOT NULL,
    levels TEXT NOT NULL,
    arm    TEXT NOT NULL,
    n      INTEGER NOT NULL,
    PRIMARY KEY (scheme, levels, arm)
) STRICT, WITHOUT ROWID;

CREATE TRIGGER count_allocation AFTER INSERT ON allocations WHEN NEW.origin = 'drawn' BEGIN
    INSERT INTO tallies VALUES (NEW.scheme, NEW.levels, NEW.arm, 1) ON CONFLICT DO UPDATE SET n = n + 1;
END;

CREATE TABLE caches (
    name TEXT PRIMARY KEY,
    body BLOB NOT NULL
) STRICT;

-- Replaceable ------------------------------------------------------------------------------------------

-- Interviews that are not finished yet.
CREATE TABLE drafts (
    participant INTEGER NOT NULL REFERENCES participants,
    name        TEXT NOT NULL,
    body        TEXT NOT NULL, -- JSON
    PRIMARY KEY (participant, name)
) STRICT, WITHOUT ROWID;

-- At a coordinating centre: each site's latest snapshot, a row a participant.
CREATE TABLE pooled (
    key  INTEGER PRIMARY KEY,
    id   TEXT NOT NULL UNIQUE,
    site TEXT NOT NULL,
    body TEXT NOT NULL -- JSON
) STRICT;

-- Guards -----------------------------------------------------------------------------------------------

CREATE TRIGGER keep_audit BEFORE DELETE ON audit BEGIN SELECT RAISE(ABORT, 'history is never deleted'); END;
CREATE TRIGGER keep_chain BEFORE DELETE ON chain BEGIN SELECT RAISE(ABORT, 'history is never deleted'); END;
CREATE TRIGGER keep_remarks BEFORE DELETE ON remarks BEGIN SELECT RAISE(ABORT, 'history is never deleted'); END;
CREATE TRIGGER keep_protocols BEFORE DELETE ON protocols BEGIN SELECT RAISE(ABORT, 'history is never deleted'); END;
CREATE TRIGGER keep_participants BEFORE DELETE ON participants BEGIN SELECT RAISE(ABORT, 'history is never deleted'); END;
CREATE TRIGGER keep_records BEFORE DELETE ON records BEGIN SELECT RAISE(ABORT, 'history is never deleted'); END;
CREATE TRIGGER keep_allocations BEFORE DELETE ON allocations BEGIN SELECT RAISE(ABORT, 'history is never deleted'); END;
CREATE TRIGGER keep_facts BEFORE DELETE ON facts BEGIN SELECT RAISE(ABORT, 'history is never deleted'); END;
CREATE TRIGGER keep_erasures BEFORE DELETE ON erasures BEGIN SELECT RAISE(ABORT, 'history is never deleted'); END;

CREATE TRIGGER fix_audit BEFORE UPDATE ON audit BEGIN SELECT RAISE(ABORT, 'history is never changed'); END;
CREATE TRIGGER fix_chain BEFORE UPDATE ON chain BEGIN SELECT RAISE(ABORT, 'history is never changed'); END;
CREATE TRIGGER fix_protocols BEFORE UPDATE ON protocols BEGIN SELECT RAISE(ABORT, 'history is never changed'); END;
CREATE TRIGGER fix_participants BEFORE UPDATE ON participants BEGIN SELECT RAISE(ABORT, 'history is never changed'); END;
CREATE TRIGGER fix_allocations BEFORE UPDATE ON allocations BEGIN SELECT RAISE(ABORT, 'history is never changed'); END;
CREATE TRIGGER fix_erasures BEFORE UPDATE ON erasures BEGIN SELECT RAISE(ABORT, 'history is never changed'); END;

-- These may change only as part of an erasure that is already on record.
CREATE TRIGGER fix_remarks BEFORE UPDATE ON remarks
WHEN NEW.salt = OLD.salt OR NOT EXISTS (SELECT 1 FROM erasures WHERE new_salt = NEW.salt AND erased_row = OLD.rowid)
BEGIN SELECT RAISE(ABORT, 'history is never changed'); END;
CREATE TRIGGER fix_records BEFORE UPDATE ON records
WHEN NEW.salt = OLD.salt OR NOT EXISTS (SELECT 1 FROM erasures WHERE new_salt = NEW.salt AND erased_row = OLD.rowid)
BEGIN SELECT RAISE(ABORT, 'history is never changed'); END;
CREATE TRIGGER fix_facts BEFORE UPDATE ON facts
WHEN NEW.salt = OLD.salt OR NOT EXISTS (SELECT 1 FROM erasures WHERE new_salt = NEW.salt AND erased_row = OLD.rowid)
BEGIN SELECT RAISE(ABORT, 'history is never changed'); END;
