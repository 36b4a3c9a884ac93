//! The configuration file.

mod reading;
mod reloading;
