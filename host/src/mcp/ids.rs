//! Identifiers that the server and the client both need: toolcrib's own name, random ids and digests.

use rmcp::model::Implementation;
use sha2::{Digest, Sha256};

/// The name and version that toolcrib reports, as a server and as a client.
pub fn identity() -> Implementation {
    Implementation::new("toolcrib", env!("CARGO_PKG_VERSION"))
}

/// 128 unguessable random bits, in hexadecimal.
pub fn random_hex() -> String {
    format!("{:032x}", rand::random::<u128>())
}

/// The first 128 bits of the SHA-256 of `secret`, in hexadecimal. It identifies the secret without
/// revealing it.
pub fn digest_hex(secret: &str) -> String {
    Sha256::digest(secret)[..16].iter().map(|byte| format!("{byte:02x}")).collect()
}
