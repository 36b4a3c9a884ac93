//! Checks the server's certificate as strictly as the URL's `sslmode` asks.

use std::path::PathBuf;

use tokio_postgres_rustls::MakeRustlsConnect;

use crate::sandbox::{SYSTEM_CERTIFICATES, read_certificates, tls_config};
use crate::tool::{Problem, ProblemKind};

#[derive(Clone, PartialEq)]
pub(super) struct Trust {
    pub checks_issuer: bool,
    pub checks_name: bool,
    /// The only issuers to trust, in place of the system's.
    pub file: Option<PathBuf>,
}

impl Trust {
    /// Reads the certificates, and so blocks.
    pub fn connector(&self) -> Result<MakeRustlsConnect, Problem> {
        let read = || self.file.as_deref().map_or_else(|| Ok(SYSTEM_CERTIFICATES.clone()), read_certificates);
        let config = tls_config(self.checks_issuer.then(read).transpose()?, self.checks_name);
        config
            .map(MakeRustlsConnect::new)
            .map_err(|error| Problem::caused_by(ProblemKind::System, "cannot set up TLS", error))
    }
}
