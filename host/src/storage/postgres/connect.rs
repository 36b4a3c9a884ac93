//! Opens a connection, and brings the schema up to date.

use std::ops::Deref;
use std::time::Duration;

use tokio_postgres::error::SqlState;
use tokio_postgres::{Client, Error};
use tokio_util::task::AbortOnDropHandle;

use super::address::{Address, cause_of};
use crate::tool::Problem;

/// Migration `n` takes the schema from version `n` to `n + 1`. A released migration never changes.
const MIGRATIONS: &[&str] = &[include_str!("schema-1.sql"), include_str!("schema-2.sql")];
/// The time for each host in the URL, unless that has a `connect_timeout`.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);

/// Dropping it closes the socket at once, even if the server has stopped answering.
pub(crate) struct Connection {
    client: Client,
    _driver: AbortOnDropHandle<Result<(), Error>>,
}

impl Deref for Connection {
    type Target = Client;

    fn deref(&self) -> &Client {
        &self.client
    }
}

pub(super) async fn connect(address: &Address) -> Result<Connection, Problem> {
    let (trust, mut config) = (address.trust.clone(), address.config.clone());
    let tls = tokio::task::spawn_blocking(move || trust.connector())
        .await
        .map_err(|error| address.problem(error))?;
    let tls = tls.map_err(|problem| address.problem(problem))?;
    let each = config.get_connect_timeout().copied().unwrap_or(CONNECT_TIMEOUT);
    // The driver's own limit does not cover a server that accepts the connection and then says nothing.
    let limit = each.saturating_mul(config.get_hosts().len().max(1) as u32);
    let opened = tokio::time::timeout(limit, config.connect_timeout(each).connect(tls)).await;
    let (client, driver) = opened
        .map_err(|_| {
            address.problem(format_args!("it did not answer within {}", humantime::format_duration(limit)))
        })?
        .map_err(|error| explain(address, &error))?;
    let connection = Connection { client, _driver: AbortOnDropHandle::new(tokio::spawn(driver)) };
    let failed = |error| explain(address, &error);

    let settings =
        "SELECT current_setting('default_transaction_isolation'), current_setting('server_encoding')";
    let settings = connection.query_typed_one(settings, &[]).await.map_err(failed)?;
    // A statement in a function must see what was committed while the one before it waited.
    if settings.try_get::<_, &str>(0).map_err(failed)? != "read committed" {
        let help = "run: ALTER ROLE ... SET default_transaction_isolation = 'read committed'";
        return Err(address.problem("its transactions are not READ COMMITTED by default").with_help(help));
    }
    if !matches!(settings.try_get(1).map_err(failed)?, "UTF8" | "SQL_ASCII") {
        return Err(address
            .problem("it cannot store all of Unicode")
            .with_help("create it with ENCODING 'UTF8'"));
    }
    let version = match version(&connection).await.map_err(failed)? {
        older if older < MIGRATIONS.len() => migrate(&connection).await.map_err(failed)?,
        version => version,
    };
    if version > MIGRATIONS.len() {
        let latest = MIGRATIONS.len();
        let cause =
            format_args!("it has format {version}, from a newer release, and this one reads up to {latest}");
        return Err(address.problem(cause).with_help("upgrade toolcrib"));
    }
    Ok(connection)
}

pub(super) fn explain(address: &Address, error: &Error) -> Problem {
    let problem = address.problem(cause_of(error));
    match error.code() {
        Some(&SqlState::INVALID_CATALOG_NAME) => problem.with_help("create it first, as with `createdb`"),
        Some(&SqlState::INSUFFICIENT_PRIVILEGE) => problem.with_help("let the role create the schema `toolcrib`, or make it that schema's owner"),
        Some(&SqlState::TOO_MANY_CONNECTIONS) => problem.with_help("lower `pool_size` in the URL, or raise the server's `max_connections`"),
        _ if problem.message().contains("password") => problem.with_help("the password is taken from `database_password`, or else the URL, or else PGPASSWORD"),
        _ if problem.message().contains("certificate") => problem.with_help("name the issuer's certificate with `sslrootcert` in the URL, and use the host name that the server's has"),
        _ => problem,
    }
}

async fn version(client: &Client) -> Result<usize, Error> {
    // The catalog is queried, because a lookup by name could still miss a table that was created during a wait.
    let tables = "SELECT FROM pg_tables WHERE schemaname = 'toolcrib' AND tablename = 'migrations'";
    if client.query_typed(tables, &[]).await?.is_empty() {
        return Ok(0);
    }
    let latest =
        client.query_typed_one("SELECT coalesce(max(version), 0) FROM toolcrib.migrations", &[]).await?;
    Ok(latest.try_get::<_, i32>(0)?.unsigned_abs() as usize)
}

/// Returns the new version. Replicas that start at once take turns, and all but the first find nothing to do.
async fn migrate(client: &Client) -> Result<usize, Error> {
    let begin =
        "BEGIN; SET LOCAL idle_in_transaction_session_timeout = '10s'; SET LOCAL search_path = toolcrib;
        SELECT pg_advisory_xact_lock(hashtext('toolcrib.migrations'), 0)";
    client.batch_execute(begin).await?;
    let found = version(client).await?;
    if found == 0 {
        // `IF NOT EXISTS` would need the right to create a schema, even where an administrator has made this one.
        if client.query_typed("SELECT FROM pg_namespace WHERE nspname = 'toolcrib'", &[]).await?.is_empty() {
            client.batch_execute("CREATE SCHEMA toolcrib").await?;
        }
        let table = "CREATE TABLE toolcrib.migrations (version integer PRIMARY KEY, applied timestamptz NOT NULL DEFAULT now())";
        client.batch_execute(table).await?;
    }
    for (index, migration) in MIGRATIONS.iter().enumerate().skip(found) {
        client.batch_execute(&format!("{migration}\nINSERT INTO migrations VALUES ({})", index + 1)).await?;
    }
    client.batch_execute("COMMIT").await.map(|()| found.max(MIGRATIONS.len()))
}
