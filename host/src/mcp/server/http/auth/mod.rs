//! Turns a request into a user. It knows nothing of what that user may do.
//!
//! - `settings` is what a configuration says, and `authenticator` applies that to a request.
//! - `jwt` verifies a provider's tokens, with the keys that `keys` fetches.
//! - `rejection` says why a request was refused.

mod authenticator;
#[cfg(feature = "oidc")]
mod jwt;
#[cfg(feature = "oidc")]
mod keys;
mod rejection;
mod settings;

pub use authenticator::{Authenticator, bearer_token};
#[cfg(feature = "_fuzzing")]
pub use jwt::user_for_fuzzing;
pub use rejection::Rejection;
pub use settings::{Logins, Oidc, Proxy, TokenDigest};
