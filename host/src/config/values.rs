//! Reads the values that a configuration takes from variables and files, such as tokens.

use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde::de::{self, Deserializer};
use serde_json::Value;

use crate::sandbox::Protected;
use crate::tool::{Problem, text, text_file, units};

/// The maximum size of a file that holds one value. It is Linux's limit on one variable.
const MAX_VALUE: usize = 128 << 10;

/// A value such as a token or a header. It may come from elsewhere, so that it stays out of the file.
pub(crate) enum Text {
    Given(String),
    FromEnv { name: String, prefix: String },
    FromFile { path: PathBuf, prefix: String },
}

impl<'de> Deserialize<'de> for Text {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Text, D::Error> {
        #[derive(Deserialize)]
        #[serde(deny_unknown_fields, expecting = "a string, or a table such as { from_env = \"NAME\" }")]
        struct Table {
            from_env: Option<String>,
            from_file: Option<PathBuf>,
            #[serde(default)]
            prefix: String,
        }

        let value = Value::deserialize(deserializer)?;
        if let Value::String(text) = value {
            return Ok(Text::Given(text));
        }
        match Table::deserialize(value).map_err(de::Error::custom)? {
            Table { from_env: Some(name), from_file: None, prefix } => Ok(Text::FromEnv { name, prefix }),
            Table { from_env: None, from_file: Some(path), prefix } => Ok(Text::FromFile { path, prefix }),
            _ => Err(de::Error::custom("a value needs exactly one of `from_env` and `from_file`")),
        }
    }
}

/// Keeps plugins from the value's file, even if that is missing now: it will have a secret again.
pub(super) fn protect(value: &Text, base: &Path, protected: &mut Protected) {
    if let Text::FromFile { path, .. } = value {
        protected.forbid_access("a secret's file", &base.join(units::expand_home(path)));
    }
}

/// Relative paths start from `base`.
pub(super) fn read(value: &Text, base: &Path) -> Result<String, Problem> {
    let (source, prefix, read) = match value {
        Text::Given(text) => return Ok(text.clone()),
        Text::FromEnv { name, prefix } => {
            let read = text::variable(name).map_err(str::to_owned);
            (format!("the variable {}", text::without_secrets(name)), prefix, read)
        }
        Text::FromFile { path, prefix } => {
            let read = text_file::read(&base.join(units::expand_home(path)), MAX_VALUE);
            let source = format!("the file {}", text::without_secrets(&path.to_string_lossy()));
            (source, prefix, read.map_err(|error| format!("cannot be read: {error}")))
        }
    };
    match read.as_deref().map(str::trim) {
        Ok("") => Err(Problem::config(format_args!("{source} is empty"))),
        Ok(value) => Ok(format!("{prefix}{}", value.replace("\r\n", "\n"))),
        Err(cause) => Err(Problem::config(format_args!("{source} {cause}"))),
    }
}
