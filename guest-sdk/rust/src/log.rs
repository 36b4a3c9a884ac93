//! Messages for whoever runs the host. The model does not see them.

use crate::host;

/// How much a message matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
#[non_exhaustive]
pub enum Level {
    Debug,
    Info,
    Warn,
    Error,
}

/// Logs a detail for debugging.
pub fn debug(message: impl AsRef<str>) {
    host::log(Level::Debug, message.as_ref());
}

/// Logs something worth knowing.
pub fn info(message: impl AsRef<str>) {
    host::log(Level::Info, message.as_ref());
}

/// Logs something that may need attention.
pub fn warn(message: impl AsRef<str>) {
    host::log(Level::Warn, message.as_ref());
}

/// Logs a fault.
pub fn error(message: impl AsRef<str>) {
    host::log(Level::Error, message.as_ref());
}
