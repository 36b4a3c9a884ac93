//! Decides which servers' certificates are trusted.

use std::path::Path;
use std::sync::{Arc, LazyLock};

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{WebPkiSupportedAlgorithms, ring, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime, pem::PemObject};
use rustls::server::ParsedCertificate;
use rustls::{CertificateError, ClientConfig, DigitallySignedStruct, Error, RootCertStore, SignatureScheme};

use crate::tool::{Problem, ProblemKind, text_file};

const MAX_CA_FILE: usize = 4 << 20;

/// Its first use blocks, to read them.
pub(crate) static SYSTEM_CERTIFICATES: LazyLock<Vec<CertificateDer>> =
    LazyLock::new(|| rustls_native_certs::load_native_certs().certs);

/// Reads a PEM file that has at least one valid certificate.
pub(crate) fn read_certificates(path: &Path) -> Result<Vec<CertificateDer<'static>>, Problem> {
    let context = format!("cannot trust {}", path.display());
    let pem = text_file::read(path, MAX_CA_FILE)
        .map_err(|error| Problem::caused_by(ProblemKind::Config, &context, error))?;
    let certificates: Vec<_> = CertificateDer::pem_slice_iter(pem.as_bytes())
        .collect::<Result<_, _>>()
        .map_err(|error| Problem::caused_by(ProblemKind::Config, &context, error))?;
    let (valid, _invalid) = RootCertStore::empty().add_parsable_certificates(certificates.clone());
    if valid == 0 {
        return Err(Problem::config(format_args!("{context}: it contains no certificate in PEM form")));
    }
    Ok(certificates)
}

/// Settings that accept a server whose certificate is one of `trusted` or was issued by one. With `None`, they
/// accept any.
pub(crate) fn tls_config(
    trusted: Option<Vec<CertificateDer<'static>>>,
    checks_name: bool,
) -> Result<ClientConfig, Error> {
    #[allow(
        deprecated,
        reason = "the other provider takes minutes to build, and needs more than a C compiler"
    )]
    let provider = Arc::new(ring::default_provider());
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(trusted.iter().flatten().cloned());
    let verifier =
        Verifier { trusted, roots, checks_name, algorithms: provider.signature_verification_algorithms };
    let builder = ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions()?;
    Ok(builder.dangerous().with_custom_certificate_verifier(Arc::new(verifier)).with_no_client_auth())
}

#[derive(Debug)]
struct Verifier {
    trusted: Option<Vec<CertificateDer<'static>>>,
    roots: RootCertStore,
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
        let Some(trusted) = &self.trusted else { return Ok(ServerCertVerified::assertion()) };
        let parsed = ParsedCertificate::try_from(certificate)?;
        match verify_server_cert_signed_by_trust_anchor(
            &parsed,
            &self.roots,
            intermediates,
            now,
            self.algorithms.all,
        ) {
            // `openssl req -x509` marks a self-signed certificate as an authority's. webpki then refuses it as a
            // server's, though only after it has checked its dates.
            Err(Error::InvalidCertificate(CertificateError::Other(cause)))
                if cause.0.downcast_ref() == Some(&webpki::Error::CaUsedAsEndEntity) =>
            {
                if !trusted.contains(certificate) {
                    return Err(CertificateError::UnknownIssuer.into());
                }
            }
            outcome => outcome?,
        }
        if self.checks_name {
            verify_server_name(&parsed, name)?;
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

#[cfg(test)]
mod tests {
    use super::*;

    fn self_signed_authority(last_year: i32) -> CertificateDer<'static> {
        let mut params = rcgen::CertificateParams::new(["a.test".to_owned()]).unwrap();
        params.is_ca = rcgen::IsCa::Ca(rcgen::BasicConstraints::Unconstrained);
        params.not_after = rcgen::date_time_ymd(last_year, 1, 1);
        params.self_signed(&rcgen::KeyPair::generate().unwrap()).unwrap().into()
    }

    #[test]
    fn a_self_signed_authority_may_serve_only_if_it_is_trusted_current_and_named() {
        let [current, expired, stranger] = [4000, 2000, 4000].map(self_signed_authority);
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates([current.clone(), expired.clone()]);
        #[allow(deprecated, reason = "it is the only provider in this build")]
        let algorithms = ring::default_provider().signature_verification_algorithms;
        let verifier = Verifier {
            trusted: Some(vec![current.clone(), expired.clone()]),
            roots,
            checks_name: true,
            algorithms,
        };
        let accepts = |(certificate, name): (&CertificateDer, &str)| {
            verifier
                .verify_server_cert(certificate, &[], &name.try_into().unwrap(), &[], UnixTime::now())
                .is_ok()
        };
        let cases = [(&current, "a.test"), (&current, "b.test"), (&expired, "a.test"), (&stranger, "a.test")];
        assert_eq!(cases.map(accepts), [true, false, false, false]);
    }
}
