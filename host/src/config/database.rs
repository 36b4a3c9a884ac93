//! Chooses the database server, if the configuration names one.

use std::path::Path;

use super::file::File;
use super::options::Options;
use super::values::{self, Text};
use crate::sandbox::Protected;
use crate::tool::Problem;

#[cfg(feature = "postgres")]
pub(super) type Server = crate::storage::Database;
#[cfg(not(feature = "postgres"))]
#[derive(Clone, PartialEq)]
pub(super) enum Server {}

pub(super) fn protect(file: &File, base: &Path, protected: &mut Protected) {
    file.database
        .iter()
        .chain(&file.database_password)
        .for_each(|value| values::protect(value, base, protected));
}

pub(super) fn server(options: &Options, file: &File, base: &Path) -> Result<Option<Server>, Problem> {
    let read = |key: &str, value: &Option<Text>| {
        let text = value.as_ref().map(|value| values::read(value, base));
        text.transpose().map_err(|problem| problem.with_prefix(format_args!("`{key}`:")))
    };
    let Some(url) =
        options.database.clone().map_or_else(|| read("database", &file.database), |url| Ok(Some(url)))?
    else {
        return Ok(None);
    };
    open(&url, read("database_password", &file.database_password)?.as_deref()).map(Some)
}

#[cfg(feature = "postgres")]
fn open(url: &str, password: Option<&str>) -> Result<Server, Problem> {
    Server::postgres(url, password)
}

#[cfg(not(feature = "postgres"))]
fn open(_: &str, _: Option<&str>) -> Result<Server, Problem> {
    Err(Problem::config("`database` needs the `postgres` feature, which this program was built without"))
}

/// The server to use after a reload. One whose address is the same keeps its connections.
pub(super) fn after_reload(
    named: Option<Server>,
    earlier: &Option<Server>,
    is_withheld: bool,
    problems: &mut Vec<Problem>,
) -> Option<Server> {
    // An edit that is half done must not send this replica's writes somewhere else.
    let changes_kind = named.is_some() != earlier.is_some();
    if changes_kind && !is_withheld {
        problems.push(
            Problem::config("`database` was added or removed")
                .with_consequence(KEPT)
                .with_help("restart to change it"),
        );
    }
    if changes_kind || named == *earlier { earlier.clone() } else { named }
}

pub(super) const KEPT: &str = "the earlier database stays in use";
