//! The state store's format, and its queries.

use std::collections::BTreeMap;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use rusqlite::{Connection, OptionalExtension, Result, TransactionBehavior, params};

use super::format::Format;
use crate::sandbox::{StateWrite, StoreFault};
use crate::storage::selection::{Sessions, scope_name};
use crate::storage::sql::saturating_i64;

/// A row of `scopes` exists while it has entries. Its `name` is empty for a plugin's own scope. For a
/// session it is `:` and the session's name.
/// Only a session has `used_millis`. No id is ever used twice, so a call can tell that its session was
/// deleted. `sizes` has each plugin's sum of `bytes` and of its sessions' names.
pub(super) const FORMAT: Format = Format {
    name: "state store",
    id: i32::from_be_bytes(*b"tcrS"),
    migrations: &[
        "
        CREATE TABLE state (plugin TEXT NOT NULL, scope TEXT NOT NULL, key TEXT NOT NULL, value BLOB NOT NULL, UNIQUE (plugin, scope, key));
        CREATE INDEX state_by_scope ON state (scope);
        CREATE TABLE sizes (plugin TEXT PRIMARY KEY, bytes INTEGER NOT NULL);
        CREATE TRIGGER added AFTER INSERT ON state BEGIN
            INSERT INTO sizes VALUES (new.plugin, 64 + length(CAST(new.key AS BLOB)) + length(new.value))
                ON CONFLICT (plugin) DO UPDATE SET bytes = bytes + excluded.bytes;
        END;
        CREATE TRIGGER removed AFTER DELETE ON state BEGIN
            UPDATE sizes SET bytes = bytes - 64 - length(CAST(old.key AS BLOB)) - length(old.value) WHERE plugin = old.plugin;
        END;
    ",
        "
        CREATE TABLE scopes (
            id INTEGER PRIMARY KEY AUTOINCREMENT, plugin TEXT NOT NULL, name TEXT NOT NULL, bytes INTEGER NOT NULL,
            used_millis INTEGER, UNIQUE (name, plugin)
        );
        CREATE INDEX scopes_by_use ON scopes (plugin, used_millis);
        CREATE TABLE entries (scope INTEGER NOT NULL, key TEXT NOT NULL, value BLOB NOT NULL, UNIQUE (scope, key));
        CREATE TRIGGER scope_added AFTER INSERT ON scopes BEGIN
            INSERT INTO sizes VALUES (new.plugin, new.bytes + max(length(CAST(new.name AS BLOB)) - 1, 0))
                ON CONFLICT (plugin) DO UPDATE SET bytes = bytes + excluded.bytes;
        END;
        CREATE TRIGGER scope_resized AFTER UPDATE OF bytes ON scopes BEGIN
            UPDATE sizes SET bytes = bytes + new.bytes - old.bytes WHERE plugin = new.plugin;
        END;
        CREATE TRIGGER scope_removed AFTER DELETE ON scopes BEGIN
            DELETE FROM entries WHERE scope = old.id;
            UPDATE sizes SET bytes = bytes - old.bytes - max(length(CAST(old.name AS BLOB)) - 1, 0) WHERE plugin = old.plugin;
        END;
        DELETE FROM sizes;
        INSERT INTO scopes (plugin, name, bytes, used_millis)
            SELECT plugin, scope, sum(64 + length(CAST(key AS BLOB)) + length(value)), iif(scope = '', NULL, unixepoch() * 1000 + 1000)
            FROM state GROUP BY plugin, scope;
        INSERT INTO entries
            SELECT id, key, value FROM state JOIN scopes ON scopes.plugin = state.plugin AND scopes.name = state.scope;
        DROP TABLE state;
    ",
    ],
};

/// When sessions expire, in milliseconds since 1970.
#[derive(Clone, Copy)]
pub(super) struct Clock {
    pub now: i64,
    /// A session that was last used before this has expired.
    pub oldest: i64,
    /// What a session's use is recorded as. It lies a little ahead, so that most reads need no write.
    stamp: i64,
}

impl Clock {
    pub fn new(expiry: Option<Duration>) -> Clock {
        let millis = |time: Duration| saturating_i64(time.as_millis());
        let now = millis(SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default());
        let expiry = expiry.map(millis);
        Clock {
            now,
            oldest: expiry.map_or(i64::MIN, |expiry| now - expiry),
            stamp: now + expiry.unwrap_or(0) / 16,
        }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Scope {
    pub id: i64,
    pub bytes: u64,
    pub used_millis: Option<i64>,
}

/// The scopes that a call has looked up, by name. One that had no entries, or had expired, is `None`.
pub(super) type Seen = BTreeMap<String, Option<Scope>>;

pub(super) fn find_scope(db: &Connection, plugin: &str, name: &str, clock: Clock) -> Result<Option<Scope>> {
    let sql = "SELECT id, bytes, used_millis FROM scopes WHERE name = ? AND plugin = ? AND coalesce(used_millis >= ?, true)";
    let scope =
        |(id, bytes, used_millis): (i64, i64, _)| Scope { id, bytes: bytes.unsigned_abs(), used_millis };
    db.prepare_cached(sql)?
        .query_row(params![name, plugin, clock.oldest], |row| row.try_into().map(scope))
        .optional()
}

pub(super) fn has_scope(db: &Connection, id: i64) -> Result<bool> {
    db.prepare_cached("SELECT 1 FROM scopes WHERE id = ?")?.exists([id])
}

pub(super) fn record_use(db: &Connection, id: i64, clock: Clock) -> Result<()> {
    let sql = "UPDATE scopes SET used_millis = ?2 WHERE id = ?1 AND used_millis < ?2";
    db.prepare_cached(sql)?.execute([id, clock.stamp]).map(drop)
}

pub(super) fn value(db: &Connection, scope: i64, key: &str) -> Result<Option<Vec<u8>>> {
    let sql = "SELECT value FROM entries WHERE scope = ? AND key = ?";
    db.prepare_cached(sql)?.query_row(params![scope, key], |row| row.get(0)).optional()
}

pub(super) fn keys(db: &Connection, scope: i64, prefix: &str) -> Result<Vec<String>> {
    let mut select =
        db.prepare_cached("SELECT key FROM entries WHERE scope = ? AND key >= ? ORDER BY key")?;
    let keys = select.query_map(params![scope, prefix], |row| row.get::<_, String>(0))?;
    keys.take_while(|key| key.as_ref().map_or(true, |key| key.starts_with(prefix))).collect()
}

/// Sessions that have expired do not count, although only the next write deletes them.
pub(super) fn size(db: &Connection, plugin: &str, clock: Clock) -> Result<u64> {
    let sql = "SELECT (SELECT coalesce(sum(bytes), 0) FROM sizes WHERE plugin = ?1) - (
        SELECT coalesce(sum(bytes + length(CAST(name AS BLOB)) - 1), 0) FROM scopes WHERE plugin = ?1 AND used_millis < ?2)";
    db.prepare_cached(sql)?.query_row(params![plugin, clock.oldest], |row| row.get(0).map(i64::unsigned_abs))
}

pub(super) fn has_sessions(db: &Connection, sessions: &Sessions) -> Result<bool> {
    let sql = "SELECT 1 FROM scopes WHERE name = ? OR (name >= ? AND name < ?)";
    db.prepare_cached(sql)?.exists(rusqlite::params_from_iter(sessions))
}

pub(super) fn delete_sessions(db: &Connection, sessions: Sessions) -> Result<()> {
    db.execute("DELETE FROM scopes WHERE name = ? OR (name >= ? AND name < ?)", sessions).map(drop)
}

pub(super) struct Commit {
    pub plugin: String,
    pub seen: Seen,
    pub writes: Vec<StateWrite>,
    pub quota: u64,
    pub clock: Clock,
}

impl Commit {
    pub fn save(self, db: &mut Connection) -> Result<std::result::Result<(), StoreFault>> {
        let Commit { plugin, seen, writes, quota, clock } = self;
        let db = db.transaction_with_behavior(TransactionBehavior::Immediate)?;
        for scope in seen.values().flatten() {
            if !has_scope(&db, scope.id)? {
                return Ok(Err(StoreFault::Deleted));
            }
            record_use(&db, scope.id, clock)?;
        }
        db.prepare_cached("DELETE FROM scopes WHERE plugin = ? AND used_millis < ?")?
            .execute(params![plugin, clock.oldest])?;
        let before = size(&db, &plugin, clock)?;
        for writes in writes.chunk_by(|a, b| a.session == b.session) {
            write_to_scope(&db, &plugin, writes, clock)?;
        }
        if size(&db, &plugin, clock)? > quota.max(before) {
            return Ok(Err(StoreFault::OverQuota));
        }
        db.commit().map(Ok)
    }
}

/// All of `writes` are to one scope.
fn write_to_scope(db: &Connection, plugin: &str, writes: &[StateWrite], clock: Clock) -> Result<()> {
    let session = writes.first().and_then(|write| write.session.as_deref());
    let name = scope_name(session);
    let id = match find_scope(db, plugin, &name, clock)? {
        Some(scope) => scope.id,
        None => db
            .prepare_cached("INSERT INTO scopes (plugin, name, bytes, used_millis) VALUES (?, ?, 0, ?)")?
            .insert(params![plugin, name, session.map(|_| clock.stamp)])?,
    };
    let mut delete =
        db.prepare_cached("DELETE FROM entries WHERE scope = ? AND key = ? RETURNING length(value)")?;
    let mut insert = db.prepare_cached("INSERT INTO entries VALUES (?, ?, ?)")?;
    let mut growth = 0;
    for StateWrite { key, value, .. } in writes {
        let overhead = 64 + key.len() as i64;
        let deleted = delete.query_row(params![id, key], |row| row.get::<_, i64>(0)).optional()?;
        growth -= deleted.map_or(0, |length| overhead + length);
        if let Some(value) = value {
            insert.execute(params![id, key, value])?;
            growth += overhead + value.len() as i64;
        }
    }
    db.prepare_cached("UPDATE scopes SET bytes = bytes + ? WHERE id = ?")?.execute([growth, id])?;
    db.prepare_cached("DELETE FROM scopes WHERE id = ? AND bytes = 0")?.execute([id])?;
    record_use(db, id, clock)
}
