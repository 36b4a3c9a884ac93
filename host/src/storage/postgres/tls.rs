//! Checks the server's certificate as strictly as the URL's `sslmode` asks.

use std::path::PathBuf;
use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{WebPkiSupportedAlgorithms, ring, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{ClientConfig, DigitallySignedStruct, Error, RootCertStore, SignatureScheme};
use tokio_postgres_rustls::MakeRustlsConnect;

use crate::sandbox::{SYSTEM_CERTIFICATES, read_certificates};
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
        let mut roots = RootCertStore::empty();
        if self.checks_issuer {
            let of_system = || Ok(SYSTEM_CERTIFICATES.clone());
            roots.add_parsable_certificates(self.file.as_deref().map_or_else(of_system, read_certificates)?);
        }
        #[allow(deprecated, reason = "it is the only provider in this build")]
        let provider = Arc::new(ring::default_provider());
        let verifier = Verifier {
            roots: self.checks_issuer.then_some(roots),
            checks_name: self.checks_name,
            algorithms: provider.signature_verification_algorithms,
        };
        let builder = ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions();
        let builder =
            builder.map_err(|error| Problem::caused_by(ProblemKind::System, "cannot set up TLS", error))?;
        Ok(MakeRustlsConnect::new(
            builder.dangerous().with_custom_certificate_verifier(Arc::new(verifier)).with_no_client_auth(),
        ))
    }
}

#[derive(Debug)]
struct Verifier {
    roots: Option<RootCertStore>,
    checks_name: bool,
    algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        _: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        if let Some(roots) = &self.roots {
            let parsed = ParsedCertificate::try_from(certificate)?;
            verify_server_cert_signed_by_trust_anchor(
                &parsed,
                roots,
                intermediates,
                now,
                self.algorithms.all,
            )?;
            if self.checks_name {
                verify_server_name(&parsed, name)?;
            }
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls12_signature(message, certificate, signed, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls13_signature(message, certificate, signed, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
