//! The sandbox: what a guest can do, and the limits and grants that restrict it.

mod cache;
mod collected;
mod examples;
mod files;
mod foreign;
mod http;
mod http_clients;
mod large_plugins;
mod misbehaving;
mod scheduling;
mod secrets;
mod sharing;
mod state;
#[cfg(unix)]
mod temporary;
