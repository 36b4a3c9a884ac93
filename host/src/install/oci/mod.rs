//! A client for OCI registries.
//!
//! `repository` makes the requests for a `reference`, and signs in with `auth` and Docker's `credentials`. `manifest`
//! finds the plugin in an artifact, `signature` checks who signed it, and `publish` writes one.
//!
//! The crate oci-client is not used, because it reads manifests, tokens and errors with no limit on their size.

mod auth;
mod credentials;
pub(crate) mod manifest;
mod publish;
mod reference;
mod repository;
pub(crate) mod signature;

pub(super) use credentials::Keychain;
pub use publish::Published;
pub(super) use publish::publish;
pub use reference::Reference;
pub(super) use reference::registry_name;
pub(super) use repository::Repository;
pub(super) use signature::{Key, verify};
