"""The file format. Whoever changes it raises VERSION, and keeps every earlier version readable."""

APPLICATION_ID = int.from_bytes(b"AMWI", "big")
VERSION = 1

# Pixels and tensors have tables of their own, so that the others stay small and quick to read.
SCHEMA = f"""
PRAGMA auto_vacuum = INCREMENTAL;
BEGIN IMMEDIATE;
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = {VERSION};

CREATE TABLE classes (id INTEGER PRIMARY KEY CHECK (id BETWEEN 0 AND 254), name TEXT NOT NULL);
INSERT INTO classes VALUES (0, 'background');

CREATE TABLE lessons (
    number INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT NOT NULL, origin TEXT NOT NULL, digest BLOB NOT NULL,
    time REAL NOT NULL, alpha REAL CHECK (alpha BETWEEN 0 AND 1),
    image BLOB NOT NULL REFERENCES pixels, mask BLOB NOT NULL REFERENCES pixels);
CREATE INDEX lessons_by_id ON lessons (id);
CREATE INDEX lessons_by_origin ON lessons (origin);

CREATE TABLE labels (
    lesson INTEGER NOT NULL REFERENCES lessons, value INTEGER NOT NULL CHECK (value BETWEEN 1 AND 254),
    class INTEGER NOT NULL REFERENCES classes, present INTEGER NOT NULL CHECK (present IN (0, 1)),
    added INTEGER NOT NULL, removed INTEGER REFERENCES changes);
CREATE INDEX labels_by_lesson ON labels (lesson);
CREATE INDEX labels_by_class ON labels (class) WHERE removed IS NULL AND present;

CREATE TABLE changes (
    number INTEGER PRIMARY KEY AUTOINCREMENT, description TEXT NOT NULL, renamed INTEGER, old_name TEXT);

CREATE TABLE pixels (
    hash BLOB PRIMARY KEY, height INTEGER NOT NULL, width INTEGER NOT NULL, crc INTEGER NOT NULL, data BLOB NOT NULL);

CREATE TABLE caches (key TEXT PRIMARY KEY, crc INTEGER NOT NULL, contents BLOB NOT NULL);
CREATE TABLE tensors (number INTEGER PRIMARY KEY AUTOINCREMENT, crc INTEGER NOT NULL, data BLOB NOT NULL);
COMMIT;
"""

SMALL_TABLES = ("classes", "lessons", "labels", "changes")

# Every change takes a new number, and every undo or purge lowers the highest, so no two histories share the pair.
REVISION = "SELECT (SELECT seq FROM sqlite_sequence WHERE name = 'changes'), (SELECT max(number) FROM changes)"
