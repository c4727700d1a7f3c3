"""The file format. Whoever changes it raises VERSION, and keeps every earlier version readable."""

APPLICATION_ID = int.from_bytes(b"AMWI", "big")
VERSION = 1

# Pixels and tensors have tables of their own, so that the others stay small and quick to read.
SCHEMA = f"""
PRAGMA auto_vacuum = INCREMENTAL;
BEGIN IMMEDIATE;
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = {VERSION};

CREATE TABLE classes (id INTEGER PRIMARY KEY, name TEXT NOT NULL);
INSERT INTO classes VALUES (0, 'background');

CREATE TABLE lessons (
    number INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT NOT NULL, origin TEXT NOT NULL, digest BLOB NOT NULL,
    time REAL NOT NULL, alpha REAL, image BLOB NOT NULL, mask BLOB NOT NULL);
CREATE INDEX lessons_by_id ON lessons (id);
CREATE INDEX lessons_by_digest ON lessons (digest);

CREATE TABLE labels (
    lesson INTEGER NOT NULL, value INTEGER NOT NULL, class INTEGER NOT NULL, present INTEGER NOT NULL,
    added INTEGER NOT NULL, removed INTEGER);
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
