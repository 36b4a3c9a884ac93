//! Lists, reads and erases plugins' state.

use serde::Serialize;

use super::selection::{Place, Selection, is_transient};
use super::sql::Sql;
use crate::tool::Problem;

/// What one plugin keeps for one user and session.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct StoredState {
    /// The plugin's id.
    pub plugin: String,
    /// The user's id.
    pub user: Option<String>,
    /// The session, or `None` for the plugin's own scope.
    pub session: Option<String>,
    /// The number of keys.
    pub keys: u64,
    /// What its keys and values count against a quota.
    pub bytes: u64,
}

/// How much a task has copied or erased.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Counts {
    /// Keys of plugins' state.
    pub keys: u64,
    /// Calls in the journal.
    pub calls: u64,
}

/// One key, under the names that the store has for it.
pub(super) struct Entry {
    pub plugin: String,
    pub scope: String,
    pub used_millis: Option<i64>,
    pub key: String,
    pub value: Vec<u8>,
}

struct Scope {
    id: i64,
    is_transient: bool,
    state: StoredState,
}

fn scopes(sql: &mut dyn Sql, selection: &Selection) -> Result<Vec<Scope>, Problem> {
    let mut scopes = Vec::new();
    let query = "SELECT plugin, name, id, (SELECT count(*) FROM entries WHERE scope = id), bytes FROM scopes";
    sql.query(query, &[], &mut |mut row| {
        let (plugin, scope) = (row.text().unwrap_or_default(), row.text().unwrap_or_default());
        if selection.has_scope(&plugin, &scope) {
            let (id, is_transient) = (row.int().unwrap_or_default(), is_transient(&plugin));
            let Place { plugin, user, session, .. } = Place::of(&plugin, &scope);
            let (keys, bytes) = (row.count().unwrap_or_default(), row.count().unwrap_or_default());
            scopes.push(Scope {
                id,
                is_transient,
                state: StoredState { plugin, user, session, keys, bytes },
            });
        }
        Ok(true)
    })?;
    Ok(scopes)
}

pub(super) fn list(sql: &mut dyn Sql, selection: &Selection) -> Result<Vec<StoredState>, Problem> {
    let lasting = scopes(sql, selection)?.into_iter().filter(|scope| !scope.is_transient);
    let mut listed = Vec::from_iter(lasting.map(|scope| scope.state));
    listed.sort_by(|a, b| (&a.plugin, &a.user, &a.session).cmp(&(&b.plugin, &b.user, &b.session)));
    Ok(listed)
}

/// Returns how many keys it deleted. A call that has read one of them can no longer save.
pub(super) fn erase(sql: &mut dyn Sql, selection: &Selection) -> Result<u64, Problem> {
    let scopes = scopes(sql, selection)?;
    sql.lock()?;
    sql.delete("scopes", "id", &Vec::from_iter(scopes.iter().map(|scope| scope.id)))?;
    // The plugin's name there may contain a user's.
    sql.execute("DELETE FROM sizes WHERE bytes = 0", &[])?;
    sql.commit()?;
    Ok(scopes.iter().filter(|scope| !scope.is_transient).map(|scope| scope.state.keys).sum())
}

/// Gives `each` the selected entries, as they all were at one moment.
pub(super) fn read(
    sql: &mut dyn Sql,
    selection: &Selection,
    each: &mut dyn FnMut(Entry) -> Result<(), Problem>,
) -> Result<(), Problem> {
    let query = "SELECT plugin, name, used_millis, key, value FROM scopes JOIN entries ON scope = id ORDER BY scope, key";
    sql.query(query, &[], &mut |mut row| {
        let (plugin, scope) = (row.text().unwrap_or_default(), row.text().unwrap_or_default());
        if !is_transient(&plugin) && selection.has_scope(&plugin, &scope) {
            let (used_millis, key) = (row.int(), row.text().unwrap_or_default());
            each(Entry { plugin, scope, used_millis, key, value: row.bytes().unwrap_or_default() })?;
        }
        Ok(true)
    })
}
