//! Verifies the signatures that `cosign sign --key` makes, in its bundle format and its older one.
//!
//! The key alone is trusted: no transparency log is consulted, and keyless signatures are not accepted.

use std::path::Path;

use base64::prelude::{BASE64_STANDARD, Engine};
use rustls::pki_types::SubjectPublicKeyInfoDer;
use rustls::pki_types::pem::PemObject;
use serde_json::Value;
use webpki::RawPublicKeyEntity;

use super::manifest::Descriptor;
use super::repository::Repository;
use crate::folder::lock::Digest;
use crate::install::transport::{check_digest, read_all};
use crate::sandbox::Hash;
use crate::tool::{Problem, ProblemKind, text_file};

const MAX_KEY_FILE: usize = 64 << 10;
const MAX_SIGNATURE_SIZE: usize = 1 << 20;
/// The maximum number of signatures, and of the manifests that hold them, that are read from each place.
const MAX_READS: usize = 200;
const BUNDLE_TYPE: &str = "application/vnd.dev.sigstore.bundle";
const LEGACY_TYPE: &str = "application/vnd.dev.cosign.simplesigning.v1+json";
const LEGACY_SIGNATURE: &str = "dev.cosignproject.cosign/signature";
/// The types under which a signature may be listed. In the fallback tag, cosign lists a bundle as empty.
const LISTED_AS: [&str; 3] =
    [BUNDLE_TYPE, "application/vnd.dev.cosign.artifact.sig", "application/vnd.oci.empty"];

/// A public key that may vouch for a plugin.
#[derive(Clone)]
pub struct Key {
    /// Where it came from, for messages.
    pub name: String,
    der: SubjectPublicKeyInfoDer<'static>,
}

impl Key {
    pub fn read(path: &Path) -> Result<Key, Problem> {
        let name = path.display().to_string();
        let pem = text_file::read(path, MAX_KEY_FILE).map_err(|error| {
            Problem::caused_by(ProblemKind::Config, format_args!("cannot read the key {name}"), error)
        })?;
        // A key that was pasted from a page is often indented.
        let pem = Vec::from_iter(pem.lines().map(str::trim)).join("\n");
        let keys: Result<Vec<_>, _> = SubjectPublicKeyInfoDer::pem_slice_iter(pem.as_bytes()).collect();
        match keys.as_deref() {
            Ok([der]) if RawPublicKeyEntity::try_from(der).is_ok() => Ok(Key { name, der: der.clone() }),
            _ => Err(Problem::config(format_args!("{name} is not one public key in PEM form")).with_help(
                "name the .pub file that `cosign generate-key-pair` wrote, with one key in each file",
            )),
        }
    }

    /// A key that is damaged in the lock verifies nothing.
    pub fn from_lock(base64: &str) -> Key {
        Key {
            name: "the key in toolcrib.lock".to_owned(),
            der: BASE64_STANDARD.decode(base64).unwrap_or_default().into(),
        }
    }

    pub fn for_lock(&self) -> String {
        BASE64_STANDARD.encode(&self.der)
    }

    fn has_signed(&self, Signed { message, signature, .. }: &Signed) -> bool {
        let Ok(key) = RawPublicKeyEntity::try_from(&self.der) else { return false };
        // Each algorithm accepts only its own kind of key.
        #[allow(deprecated, reason = "TLS uses the same provider")]
        let algorithms = rustls::crypto::ring::default_provider().signature_verification_algorithms.all;
        algorithms.iter().any(|algorithm| key.verify_signature(*algorithm, message, signature).is_ok())
    }
}

/// A statement that some manifests are approved, which nobody has verified yet.
struct Signed {
    message: Vec<u8>,
    signature: Vec<u8>,
    subjects: Vec<Digest>,
}

/// Returns the first of `keys` that has signed the manifest `digest`.
pub async fn verify<'k>(
    repository: &Repository<'_>,
    digest: Digest,
    keys: &'k [Key],
) -> Result<&'k Key, Problem> {
    let mut search = Search {
        repository,
        digest,
        keys,
        reads_left: 0,
        has_seen_any: false,
        signed_instead: None,
        fault: None,
    };
    let tag = format!("sha256-{}", digest.0);
    let referrers = repository.referrers(digest).await;
    if let Some(key) = search.among(referrers.map(signature_manifests)).await {
        return Ok(key);
    }
    // A registry that has gained the referrers API may still have older signatures under the fallback tag.
    let index = repository.manifest(&tag).await;
    let listed = index.map(|index| index.map(|(_, index)| index.manifests().to_vec()).unwrap_or_default());
    if let Some(key) = search.among(listed.map(signature_manifests)).await {
        return Ok(key);
    }
    search.among(Ok(vec![format!("{tag}.sig")])).await.ok_or_else(|| search.refusal())
}

fn signature_manifests(referrers: Vec<Descriptor>) -> Vec<String> {
    let may_be_signature = |entry: &&Descriptor| {
        entry.artifact_type.as_ref().is_none_or(|kind| LISTED_AS.iter().any(|it| kind.starts_with(it)))
    };
    referrers
        .iter()
        .filter(may_be_signature)
        .filter_map(|entry| entry.digest().ok())
        .map(String::from)
        .collect()
}

struct Search<'a, 'k> {
    repository: &'a Repository<'a>,
    digest: Digest,
    keys: &'k [Key],
    reads_left: usize,
    has_seen_any: bool,
    /// What a valid signature was for, if not for `digest`.
    signed_instead: Option<Digest>,
    /// The first thing that could not be read. It matters only if nothing else verifies.
    fault: Option<Problem>,
}

impl<'k> Search<'_, 'k> {
    /// `versions` are the tags or digests of manifests whose layers may be signatures.
    async fn among(&mut self, versions: Result<Vec<String>, Problem>) -> Option<&'k Key> {
        self.reads_left = MAX_READS;
        for version in self.or_note(versions)? {
            self.count_read()?;
            let manifest = self.repository.manifest(&version).await;
            let Some((_, manifest)) = self.or_note(manifest).flatten() else { continue };
            let is_signature = |layer: &&Descriptor| {
                layer.media_type == LEGACY_TYPE || layer.media_type.starts_with(BUNDLE_TYPE)
            };
            for layer in manifest.layers().iter().filter(is_signature) {
                self.count_read()?;
                let signed = self.read(layer).await;
                if let Some(key) = self.or_note(signed).flatten().and_then(|signed| self.judge(&signed)) {
                    return Some(key);
                }
            }
        }
        None
    }

    async fn read(&self, layer: &Descriptor) -> Result<Option<Signed>, Problem> {
        let digest = layer.digest()?;
        let content =
            read_all(&mut self.repository.blob(digest).await?, MAX_SIGNATURE_SIZE, "a signature").await?;
        check_digest("a signature", Digest(Hash::of(&content)), Some(digest))?;
        Ok(if layer.media_type == LEGACY_TYPE { from_legacy(layer, content) } else { from_bundle(&content) })
    }

    fn judge(&mut self, signed: &Signed) -> Option<&'k Key> {
        self.has_seen_any = true;
        let key = self.keys.iter().find(|key| key.has_signed(signed))?;
        if signed.subjects.contains(&self.digest) {
            return Some(key);
        }
        self.signed_instead = signed.subjects.first().copied();
        None
    }

    fn count_read(&mut self) -> Option<()> {
        let left = self.reads_left.checked_sub(1).ok_or_else(|| {
            Problem::new(
                ProblemKind::Plugin,
                format_args!("there are more than the limit of {MAX_READS} parts to read"),
            )
        });
        self.or_note(left).map(|left| self.reads_left = left)
    }

    fn or_note<T>(&mut self, outcome: Result<T, Problem>) -> Option<T> {
        outcome.inspect_err(|problem| self.fault = self.fault.take().or(Some(problem.clone()))).ok()
    }

    fn refusal(self) -> Problem {
        let keys = Vec::from_iter(self.keys.iter().map(|key| key.name.as_str())).join(" or ");
        let cause = match (self.signed_instead, self.fault) {
            (Some(other), _) => format!("its signature is for another artifact, {other}"),
            (None, Some(fault)) => return fault.with_prefix("its signatures cannot be checked:"),
            (None, None) if self.has_seen_any => "none of its signatures is valid for that key".to_owned(),
            (None, None) => "it has no signature".to_owned(),
        };
        Problem::plugin(
            format_args!("it must be signed by {keys}, but {cause}"),
            format!(
                "its publisher must sign {} with `cosign sign --key`; keyless signatures are not accepted",
                self.digest
            ),
        )
    }
}

/// The signed bytes of a signature in either format, and the digests that it approves.
#[cfg(feature = "_fuzzing")]
pub fn read_for_fuzzing(content: &[u8]) -> Option<(Vec<u8>, Vec<Digest>)> {
    let layer = serde_json::from_value(serde_json::json!({"annotations": {LEGACY_SIGNATURE: ""}})).ok()?;
    let signed = from_bundle(content).or_else(|| from_legacy(&layer, content.to_vec()))?;
    Some((signed.message, signed.subjects))
}

/// The signature is an annotation, and covers the layer's bytes.
fn from_legacy(layer: &Descriptor, message: Vec<u8>) -> Option<Signed> {
    let payload: Value = serde_json::from_slice(&message).ok()?;
    let critical = payload.get("critical").filter(|it| it["type"] == "cosign container image signature")?;
    Some(Signed {
        subjects: vec![Digest::parse(critical["image"]["docker-manifest-digest"].as_str()?)?],
        signature: BASE64_STANDARD.decode(layer.annotation(LEGACY_SIGNATURE)?).ok()?,
        message,
    })
}

/// A bundle has a DSSE envelope around an in-toto statement.
fn from_bundle(bundle: &[u8]) -> Option<Signed> {
    const PAYLOAD_TYPE: &str = "application/vnd.in-toto+json";
    let bundle: Value = serde_json::from_slice(bundle).ok()?;
    let envelope = bundle.get("dsseEnvelope").filter(|it| it["payloadType"] == PAYLOAD_TYPE)?;
    let decode = |value: &Value| BASE64_STANDARD.decode(value.as_str()?).ok();
    let payload = decode(&envelope["payload"])?;
    // The same key may have signed an attestation, such as a scan's report, which approves nothing.
    let statement = serde_json::from_slice::<Value>(&payload).ok();
    let statement = statement.filter(|it| it["predicateType"] == "https://sigstore.dev/cosign/sign/v1")?;
    let subjects = statement["subject"].as_array()?.iter();
    let header = format!("DSSEv1 {} {PAYLOAD_TYPE} {} ", PAYLOAD_TYPE.len(), payload.len());
    Some(Signed {
        subjects: subjects
            .filter_map(|it| Hash::from_hex(it["digest"]["sha256"].as_str()?))
            .map(Digest)
            .collect(),
        // The bundle format allows exactly one.
        signature: decode(&envelope["signatures"][0]["sig"])?,
        message: [header.into_bytes(), payload].concat(),
    })
}
