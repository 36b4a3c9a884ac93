//! Serves Streamable HTTP. In the order in which a request meets them:
//!
//! - `listener` accepts connections, limits their number and shuts them down.
//! - `routes` applies the checks, and picks the route.
//! - `guard` has the settings, and checks the `Host`, the `Origin` and the operator's token.
//! - `auth` finds the request's user, by the settings that a configuration keeps `live`.
//! - `cors` lets an allowed web page read the responses.
//! - `endpoint` is `/mcp`, and `ready` is `/ready`.
//! - `metrics` is `/metrics`, with `tool_metrics` and `process_metrics`.
//! - `accept` chooses between JSON and an event stream.
//! - `body` keeps a message and its answer within the budget.
//! - `response` builds simple responses.

mod accept;
mod auth;
mod body;
mod cors;
mod endpoint;
mod guard;
mod listener;
mod live;
mod metrics;
mod process_metrics;
mod ready;
mod response;
mod routes;
mod tool_metrics;

#[cfg(feature = "_fuzzing")]
pub use auth::user_for_fuzzing;
pub use auth::{Logins, Oidc, Proxy, TokenDigest};
pub use guard::HttpOptions;
pub use listener::serve;
pub use live::{Live, Obstacle};
