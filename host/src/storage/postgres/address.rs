//! Reads a database's URL, which has libpq's form.

use std::fmt;
use std::path::PathBuf;

use percent_encoding::percent_decode_str;
use tokio_postgres::Config;
use tokio_postgres::config::{Host, SslMode};

use super::tls::Trust;
use crate::tool::{Problem, ProblemKind, text, units};

const DEFAULT_POOL_SIZE: usize = 10;
const EXAMPLE: &str =
    "write it as postgres://USER@HOST:5432/NAME, and percent-encode a password's punctuation";

#[derive(Clone, PartialEq)]
pub(crate) struct Address {
    pub(super) config: Config,
    pub(super) trust: Trust,
    pub(super) pool_size: usize,
}

impl Address {
    /// No message quotes the URL, which may contain the password.
    pub fn parse(url: &str, password: Option<&str>) -> Result<Address, Problem> {
        let invalid = |cause: &dyn fmt::Display| Problem::config(format_args!("the database's URL {cause}"));
        let url = url.trim();
        if !url.starts_with("postgres://") && !url.starts_with("postgresql://") {
            return Err(invalid(&"must start with postgres://")
                .with_help("for SQLite, leave it out and set `data_dir`"));
        }
        let (start, query) = url.split_once('?').unwrap_or((url, ""));
        // A raw `@`, `/` or `?` in a password would make the rest of it a host or a name, which messages show.
        let authority = start.split('/').nth(2).unwrap_or_default();
        let name_or_port = authority.rsplit(['@', ']']).next().unwrap_or_default();
        if start.matches('@').count() > usize::from(authority.contains('@'))
            || name_or_port
                .rsplit_once(':')
                .is_some_and(|(_, port)| port.split(',').next().is_some_and(|it| it.parse::<u16>().is_err()))
        {
            return Err(invalid(&"is malformed").with_help(EXAMPLE));
        }
        let (mut mode, mut roots, mut pool_size, mut others) = (None, None, DEFAULT_POOL_SIZE, Vec::new());
        for parameter in query.split('&').filter(|parameter| !parameter.is_empty()) {
            let (name, value) = parameter.split_once('=').unwrap_or((parameter, ""));
            let value = percent_decode_str(value).decode_utf8_lossy().into_owned();
            match name {
                "sslmode" => mode = Some(value),
                "sslrootcert" => roots = Some(value),
                "pool_size" => {
                    let size = value.parse().ok().filter(|size| (1..=1000).contains(size));
                    pool_size =
                        size.ok_or_else(|| invalid(&"has a `pool_size` that is not from 1 to 1000"))?;
                }
                // The driver would take an `@` for the end of a password.
                _ => others.push(parameter.replace('@', "%40")),
            }
        }
        let mut config: Config = format!("{start}?{}", others.join("&")).parse().map_err(|error| {
            // The driver quotes an unknown option, which may be the rest of a password that has a raw `?`.
            let cause = if query.contains('@') {
                "is malformed".into()
            } else {
                format!("is invalid: {}", cause_of(&error))
            };
            invalid(&cause).with_help(EXAMPLE)
        })?;
        if config.get_hosts().is_empty() && config.get_hostaddrs().is_empty() {
            return Err(invalid(&"names no host").with_help(EXAMPLE));
        }
        let default_mode = if roots.as_deref() == Some("system") { "verify-full" } else { "prefer" };
        let (ssl_mode, checks_issuer, checks_name) = match mode.as_deref().unwrap_or(default_mode) {
            "disable" => (SslMode::Disable, false, false),
            "allow" | "prefer" => (SslMode::Prefer, roots.is_some(), false),
            "require" => (SslMode::Require, roots.is_some(), false),
            "verify-ca" => (SslMode::Require, true, false),
            "verify-full" => (SslMode::Require, true, true),
            _ => {
                return Err(invalid(&"has an unknown `sslmode`")
                    .with_help("use disable, prefer, require, verify-ca or verify-full"));
            }
        };
        let file =
            roots.filter(|roots| roots != "system").map(|path| units::expand_home(&PathBuf::from(path)));
        // Anyone can get a certificate from a public authority, so without the name it would prove nothing.
        let trust =
            Trust { checks_issuer, checks_name: checks_name || (checks_issuer && file.is_none()), file };
        config.ssl_mode(ssl_mode);
        let from_env = text::variable("PGPASSWORD").ok().filter(|_| config.get_password().is_none());
        if let Some(password) = password.or(from_env.as_deref()) {
            config.password(password);
        }
        if config.get_application_name().is_none() {
            config.application_name("toolcrib");
        }
        Ok(Address { config, trust, pool_size })
    }

    pub(super) fn problem(&self, cause: impl fmt::Display) -> Problem {
        Problem::new(ProblemKind::Storage, format_args!("cannot use the database {self}: {cause}"))
    }
}

/// The server's details are left out, since they may quote a key or a value.
pub(super) fn cause_of(error: &tokio_postgres::Error) -> String {
    let cause = match (error.as_db_error(), std::error::Error::source(error)) {
        (Some(error), _) => error.message().to_owned(),
        (None, Some(source)) => source.to_string(),
        (None, None) => error.to_string(),
    };
    text::one_line(&cause, 300)
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let host = match (self.config.get_hosts().first(), self.config.get_hostaddrs().first()) {
            (Some(Host::Tcp(name)), _) => name.clone(),
            #[cfg(unix)]
            (Some(Host::Unix(dir)), _) => dir.display().to_string(),
            (None, address) => address.map(ToString::to_string).unwrap_or_default(),
        };
        let port = self.config.get_ports().first().unwrap_or(&5432);
        write!(
            f,
            "postgres://{host}:{port}/{}",
            self.config.get_dbname().or(self.config.get_user()).unwrap_or_default()
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn urls_as_providers_print_them_are_read() {
        for (url, shown) in [
            ("postgres://ada:p%40ss@db/tools\n", "postgres://db:5432/tools"),
            (
                "postgresql://ada@db:6432/tools?sslmode=require&channel_binding=require",
                "postgres://db:6432/tools",
            ),
            ("postgres://ada@[::1]:5433/tools?pool_size=3", "postgres://::1:5433/tools"),
            ("postgres://ada@a:1,b:2/tools?target_session_attrs=read-write", "postgres://a:1/tools"),
            ("postgres:///tools?host=db&user=ada@example.com", "postgres://db:5432/tools"),
        ] {
            assert_eq!(Address::parse(url, None).unwrap().to_string(), shown);
        }
    }

    #[test]
    fn no_message_shows_a_password_that_was_not_encoded() {
        for password in ["hun@ter", "hun/ter", "hun?ter", "hun?ter=1", "1/hunter", "1?hunter=1", "hun:ter@"] {
            let url = format!("postgres://ada:{password}@db/tools");
            let problem = Address::parse(&url, None).err().unwrap_or_else(|| panic!("{url}"));
            assert!(
                !format!("{problem:#}").contains("hun") && !format!("{problem:#}").contains("ter"),
                "{problem:#}"
            );
        }
    }
}
