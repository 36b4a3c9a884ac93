//! Identifiers that the server and the client both need: toolcrib's own name, and random ids.

use rmcp::model::Implementation;

/// The name and version that toolcrib reports, as a server and as a client.
pub fn identity() -> Implementation {
    Implementation::new("toolcrib", env!("CARGO_PKG_VERSION"))
}

/// 128 unguessable random bits, in hexadecimal.
pub fn random_hex() -> String {
    format!("{:032x}", rand::random::<u128>())
}
