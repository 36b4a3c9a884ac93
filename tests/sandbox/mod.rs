//! The sandbox: what a guest can do, and the limits and grants that restrict it.

mod cache;
mod collected;
#[cfg(unix)]
mod drafts;
mod examples;
#[cfg(unix)]
mod exclusions;
mod files;
mod foreign;
mod http;
mod http_clients;
mod large_plugins;
mod misbehaving;
mod remaining;
mod scheduling;
mod secrets;
mod sharing;
pub mod spares;
mod state;
#[cfg(unix)]
mod temporary;
