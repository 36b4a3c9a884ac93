//! Both ways with oras, through a public registry and a private one.

use toolcrib::{Value, json};

use super::peer;
use crate::install::{LOCK, answer, clone_of, digest, refused};
use crate::support::oci::Distribution;
use crate::support::scratch::{Scratch, run};
use crate::support::tiny::answering;
use crate::support::web::{Reply, Web};
use crate::support::{assert_has, guest};

#[test]
fn oras_pulls_what_is_published_in_the_cncf_layout() {
    let (scratch, registry, file) = (Scratch::new(), Distribution::open(), guest("files"));
    let (reference, wasm) = (format!("{}/acme/files:1.0", registry.host), std::fs::read(&file).unwrap());
    let printed =
        scratch.run(&["publish", file.to_str().unwrap(), &format!("oci://{reference}")]).exits(0).stdout;
    assert_eq!(
        printed,
        format!("oci://{reference}@{}", peer(&scratch, &format!("oras resolve --plain-http {reference}")))
    );
    // A fresh checkout has the same bytes, with another time.
    scratch.write("copy.wasm", &wasm);
    assert_eq!(
        scratch.run(&["publish", "copy.wasm", &format!("oci://{reference}")]).exits(0).stdout,
        printed
    );

    peer(&scratch, &format!("oras pull --plain-http {reference}"));
    assert!(std::fs::read(scratch.path("files.wasm")).unwrap() == wasm);
    let parse = |text: &str| serde_json::from_str::<Value>(text).unwrap();
    let [manifest, config] = ["fetch", "fetch-config"]
        .map(|verb| parse(&peer(&scratch, &format!("oras manifest {verb} --plain-http {reference}"))));
    assert_eq!(manifest["config"]["mediaType"], "application/vnd.wasm.config.v0+json");
    assert_eq!(
        (manifest["layers"].as_array().unwrap().len(), &manifest["layers"][0]["mediaType"]),
        (1, &json!("application/wasm"))
    );
    assert_eq!(
        json!([config["architecture"], config["os"], config["layerDigests"]]),
        json!(["wasm", "wasip2", [digest(&wasm)]])
    );
    assert_eq!(config["component"]["exports"], json!(["toolcrib:plugin/toolset@0.1.0"]));
    assert_has(&config["component"]["imports"].to_string(), &["wasi:filesystem/types"]);
    let annotation = |name: &str| parse(manifest["annotations"][name].as_str().unwrap());
    assert_eq!(annotation("toolcrib.needs"), json!({"dirs": [{"guest": "/files", "write": true}]}));
    assert!(annotation("toolcrib.tools").as_array().unwrap().iter().any(|tool| tool["name"] == "read_file"));

    assert_has(&scratch.run(&["add", printed.trim()]).exits(0).stdout, &["read_file"]);
    scratch.write("other.wasm", answering("tiny", "1"));
    assert_has(
        &scratch.run(&["publish", "other.wasm", &format!("oci://{reference}")]).exits(0).stderr,
        &["tag has moved"],
    );
    scratch.write("other.wasm", "text");
    refused(&scratch, &["publish", "other.wasm", &format!("oci://{reference}")], &["not WebAssembly"]);
}

#[test]
fn what_oras_pushes_is_added_unless_it_is_a_container_image() {
    let (scratch, registry) = (Scratch::new(), Distribution::open());
    scratch.write("policy.yaml", "permissions: {}");
    scratch.write("config.json", "{}");
    let reference = format!("{}/acme/tiny", registry.host);
    for (tag, files) in [
        ("plain", "a.wasm"),
        ("cncf", "--config config.json:application/vnd.wasm.config.v0+json a.wasm:application/wasm"),
        ("further-layer", "policy.yaml:application/vnd.wasm.policy.v1+yaml a.wasm:application/wasm"),
    ] {
        scratch.write("a.wasm", answering("tiny", tag));
        peer(&scratch, &format!("oras push --plain-http {reference}:{tag} {files}"));
        scratch.run(&["add", &format!("oci://{reference}:{tag}")]).exits(0);
        assert_eq!(answer(&scratch), tag);
    }
    scratch.write("root/etc/motd", "hello");
    peer(
        &scratch,
        &format!(
            "oras push --plain-http {reference}:image --config config.json:application/vnd.oci.image.config.v1+json root"
        ),
    );
    refused(&scratch, &["add", &format!("oci://{reference}:image")], &["container image"]);
    refused(&scratch, &["add", &format!("oci://{reference}:9")], &["no tag `9`"]);
}

/// `registry.test` is reached only through the test's proxy.
#[tokio::test(flavor = "multi_thread")]
async fn a_private_registry_works_with_a_login_its_own_authority_and_a_proxy() {
    let scratch = Scratch::new();
    // It is marked as an authority's, as one from `openssl req -x509` is.
    let mut params =
        rcgen::CertificateParams::new(["127.0.0.1".to_owned(), "registry.test".to_owned()]).unwrap();
    params.is_ca = rcgen::IsCa::Ca(rcgen::BasicConstraints::Unconstrained);
    let key = rcgen::KeyPair::generate().unwrap();
    let tls = json!({
        "certificate": scratch.write("ca.pem", params.self_signed(&key).unwrap().pem()),
        "key": scratch.write("key.pem", key.serialize_pem()),
    });
    // The bcrypt hash of the password below.
    let users = scratch.write("htpasswd", "ada:$2b$04$vSFf6f1SluN.jnqsSey4TO9IhKjWnnrN95fEe6Pt5i5QY2zmqaezu");
    let registry = Distribution::start(tls, json!({"htpasswd": {"realm": "tests", "path": users}}));
    let source = format!("oci://{}/acme/tiny:1", registry.host);
    scratch.write("tiny.wasm", answering("tiny", "1"));
    scratch.write("c.toml", "ca_file = 'ca.pem'");
    let publish = ["publish", "tiny.wasm", &source, "--config=c.toml"];
    refused(&scratch, &publish[..3], &["certificate", "ca_file"]);
    refused(&scratch, &publish, &["401", "oras login"]);
    peer(
        &scratch,
        &format!("oras login --ca-file ca.pem --username ada --password correct-horse-7 {}", registry.host),
    );
    scratch.run(&publish).exits(0);
    scratch.run(&["add", &source, "--config=c.toml"]).exits(0);

    let port = registry.host.rsplit(':').next().unwrap().parse().unwrap();
    let (clone, proxy) = (clone_of(&scratch), Web::start(move |_| Reply::Tunnel(port)).await);
    for file in [LOCK, "docker/config.json", "ca.pem"] {
        clone.write(file, scratch.read(file).replace(&registry.host, "registry.test"));
    }
    clone.write("c.toml", format!("ca_file = 'ca.pem'\nproxy = '{}'", proxy.url("")));
    run(clone.command(&["sync", "--config=c.toml"]).env_remove("NO_PROXY").env_remove("no_proxy"), b"")
        .exits(0);
    assert_eq!((answer(&clone).as_str(), proxy.take()[0].target.as_str()), ("1", "registry.test:443"));
}
