//! Signatures that the real cosign makes, with no service but the registry on loopback.

use toolcrib::{Value, json};

use super::peer;
use crate::docs::{block, replay};
use crate::install::mock::Mock;
use crate::install::{LOCK, answer, clone_of, refused};
use crate::support::assert_has;
use crate::support::oci::{Distribution, program};
use crate::support::scratch::Scratch;
use crate::support::tiny::answering;
use crate::support::web::reply;

const BUNDLE: &str = "--signing-config signing.json --trusted-root root.json";
const LEGACY: &str = "--new-bundle-format=false --use-signing-config=false --tlog-upload=false";
const CONFIG: &str = "--config=c.toml";

/// A publisher with the keys `ours` and `theirs`, who is also a user that trusts `ours`.
struct Publisher {
    scratch: Scratch,
    /// The repository, without `oci://`.
    repository: String,
    _registry: Distribution,
}

impl Publisher {
    fn new() -> Publisher {
        let (scratch, registry) = (Scratch::new(), Distribution::open());
        scratch.write("signing.json", peer(&scratch, "cosign signing-config create"));
        scratch.write(
            "root.json",
            r#"{"mediaType": "application/vnd.dev.sigstore.trustedroot+json;version=0.1"}"#,
        );
        for name in ["ours", "theirs"] {
            peer(&scratch, &format!("cosign generate-key-pair --output-key-prefix {name}"));
        }
        let publisher =
            Publisher { scratch, repository: format!("{}/acme/tiny", registry.host), _registry: registry };
        publisher.trust("'ours.pub'");
        publisher
    }

    fn trust(&self, keys: &str) {
        self.scratch.write("c.toml", format!("[sources.'oci:']\nsigned_by = [{keys}]"));
    }

    fn source(&self) -> String {
        format!("oci://{}:1", self.repository)
    }

    /// Moves the tag to a plugin that answers `version`, and returns the manifest's digest.
    fn publish(&self, version: &str) -> String {
        self.scratch.write("tiny.wasm", answering("tiny", version));
        let printed = self.scratch.run(&["publish", "tiny.wasm", &self.source()]).exits(0).stdout;
        printed.trim().rsplit('@').next().unwrap().to_owned()
    }

    fn cosign(&self, verb: &str, key: &str, format: &str, digest: &str) {
        peer(
            &self.scratch,
            &format!(
                "cosign {verb} --yes --allow-http-registry --key {key}.key {format} {}@{digest}",
                self.repository
            ),
        );
    }

    /// `version` starts with `:` or `@`.
    fn oras(&self, verb: &str, version: &str, rest: &str) -> String {
        peer(&self.scratch, &format!("oras {verb} --plain-http {}{version} {rest}", self.repository))
    }
}

fn only_the_trusted_keys_signature_of_this_digest_counts(format: &str, tag_ending: &str) {
    let publisher = Publisher::new();
    let (scratch, source) = (&publisher.scratch, publisher.source());
    let first = publisher.publish("1");
    refused(scratch, &["add", &source, CONFIG], &["must be signed by ours.pub", "no signature"]);
    publisher.cosign("sign", "theirs", format, &first);
    refused(scratch, &["add", &source, CONFIG], &["none of its signatures is valid"]);
    publisher.cosign("sign", "ours", format, &first);
    assert_has(&scratch.run(&["add", &source, CONFIG]).exits(0).stdout, &["signed by ours.pub"]);

    let second = publisher.publish("2");
    refused(scratch, &["update"], &["must be signed by the key in toolcrib.lock", "no signature"]);
    let tag = |digest: &str| digest.replace(':', "-") + tag_ending;
    publisher.oras("tag", &format!(":{}", tag(&first)), &tag(&second));
    refused(scratch, &["update", CONFIG], &["its signature is for another artifact", &first]);
    let clone = clone_of(scratch);
    clone.run(&["sync"]).exits(0);
    assert_eq!(answer(&clone), "1");

    publisher.cosign("sign", "ours", format, &second);
    scratch.run(&["update", CONFIG]).exits(0);
    assert_eq!(answer(scratch), "2");
}

#[test]
fn a_bundle_is_verified() {
    only_the_trusted_keys_signature_of_this_digest_counts(BUNDLE, "");
}

#[test]
fn a_signature_in_the_older_format_is_verified() {
    only_the_trusted_keys_signature_of_this_digest_counts(LEGACY, ".sig");
}

#[test]
fn an_attestation_is_no_signature_and_sync_checks_again_when_the_keys_change() {
    let publisher = Publisher::new();
    let (scratch, digest) = (&publisher.scratch, publisher.publish("1"));
    scratch.write("report.json", "{}");
    publisher.cosign("attest --type custom --predicate report.json", "ours", BUNDLE, &digest);
    publisher.cosign("sign", "theirs", LEGACY, &digest);
    refused(scratch, &["add", &publisher.source(), CONFIG], &["must be signed"]);
    publisher.trust("'ours.pub', 'theirs.pub'");
    scratch.run(&["add", &publisher.source(), CONFIG]).exits(0);

    publisher.trust("'ours.pub'");
    refused(scratch, &["sync", CONFIG], &["must be signed by ours.pub"]);
    publisher.cosign("sign", "ours", BUNDLE, &digest);
    let lock = scratch.read(LOCK);
    assert_has(&scratch.run(&["sync", CONFIG]).exits(0).stdout, &["verified tiny"]);
    assert_eq!(scratch.read(LOCK), lock);
    scratch.run(&["update", CONFIG]).exits(0);
    let Publisher { scratch, _registry: registry, .. } = publisher;
    drop(registry);
    scratch.run(&["sync", CONFIG]).exits(0);
}

/// The real registry lacks the API, so cosign's signatures are copied from there to the mock.
#[tokio::test(flavor = "multi_thread")]
async fn both_formats_are_found_through_the_pages_of_the_referrers_api() {
    let publisher = Publisher::new();
    let (scratch, digest) = (&publisher.scratch, publisher.publish("1"));
    [BUNDLE, LEGACY].iter().for_each(|format| publisher.cosign("sign", "ours", format, &digest));
    let fetch = |version: &str| publisher.oras("manifest fetch", version, "");
    let parse = |text: &str| serde_json::from_str::<Value>(text).unwrap();
    let tag = format!(":{}", digest.replace(':', "-"));
    let bundle = fetch(&format!("@{}", parse(&fetch(&tag))["manifests"][0]["digest"].as_str().unwrap()));

    for (kind, manifest) in [
        ("sigstore.bundle.v0.3+json", parse(&bundle)),
        ("cosign.artifact.sig.v1+json", parse(&fetch(&format!("{tag}.sig")))),
    ] {
        let mock = Mock::start().await;
        mock.put("tiny/manifests/1", fetch(":1"));
        mock.blob("tiny", "", &answering("tiny", "1"));
        let layer = manifest["layers"][0]["digest"].as_str().unwrap().to_owned();
        let signature = publisher.oras("blob fetch", &format!("@{layer}"), "--output -");
        let entry = |kind: &str, digest: &str| json!({"artifactType": format!("application/vnd.dev.{kind}"), "digest": digest});
        // The first page has only other kinds of artifact, and one that has been deleted.
        let others = Vec::from_iter((0..300).map(|_| entry("sbom", &digest)).chain([entry(kind, &layer)]));
        mock.put(
            "tiny/page-2",
            json!({"manifests": [entry(kind, &mock.manifest("tiny", "signature", manifest))]}).to_string(),
        );
        mock.intercept(move |request| {
            let page = || {
                reply(
                    200,
                    &[("link", r#"</v2/tiny/page-2>; rel="next""#)],
                    json!({"manifests": others}).to_string(),
                )
            };
            request.target.contains("/referrers/").then(page)
        });
        let add = ["add", &mock.source("tiny:1"), "--replace", CONFIG];
        mock.put(&format!("tiny/blobs/{layer}"), format!("{signature} "));
        refused(scratch, &add, &["signatures cannot be checked", "wrong digest"]);
        mock.blob("tiny", "", signature.as_bytes());
        assert_has(&scratch.run(&add).exits(0).stdout, &["signed by ours.pub"]);
    }
}

#[test]
fn the_manuals_commands_sign_a_plugin_that_then_installs() {
    let publisher = Publisher::new();
    let (scratch, (host, _)) = (&publisher.scratch, publisher.repository.split_once('/').unwrap());
    scratch.write("plugins/text.wasm", answering("tiny", "1"));
    // Without these flags, cosign would record the signature in the public log.
    let commands = block("docs/installing.md", "cosign sign")
        .replace("cosign sign", &format!("cosign sign --yes --allow-http-registry {BUNDLE}"))
        .replace("cosign ", &format!("{:?} ", program("cosign")))
        .replace("registry.example.com", host);
    replay(scratch.program("bash").env("COSIGN_PASSWORD", "").env("HOME", scratch.path("")), &commands);

    publisher.trust("'cosign.pub'");
    let added = scratch.run(&["add", &format!("oci://{host}/acme/text:1.0"), "--dir=other", CONFIG]).exits(0);
    assert_has(&added.stdout, &["signed by cosign.pub"]);
}
