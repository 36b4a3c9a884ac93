//! Names that the server gives to what it stores, and by which the operator's tasks find it again.

use sha2::{Digest, Sha256};

/// What a store takes for a plugin's id, for questions that wait for approval. No file can have this name.
pub(crate) const APPROVALS: &str = "toolcrib/approvals";

/// The first 128 bits of the SHA-256 of `secret`, in hexadecimal. It identifies the secret without
/// revealing it.
pub(crate) fn digest_hex(secret: &str) -> String {
    Sha256::digest(secret)[..16].iter().map(|byte| format!("{byte:02x}")).collect()
}

/// The digest of a secret, which differs for each user.
pub(crate) fn digest_for(secret: &str, user: Option<&str>) -> String {
    digest_hex(&format!("{secret}{}", user.unwrap_or_default()))
}

/// The session that an HTTP client's secret stands for.
pub(crate) fn http_session(secret: &str, user: Option<&str>) -> String {
    format!("http-{}", digest_for(secret, user))
}
