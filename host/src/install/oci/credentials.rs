//! Finds a registry's credentials where `docker login` and `oras login` keep them.

use std::collections::HashMap;
use std::io::ErrorKind;
use std::path::PathBuf;
use std::sync::Arc;

use docker_credential::{CredentialRetrievalError as Failure, DockerCredential, get_credential_from_reader};
use tokio::sync::Mutex;

use super::reference::DOCKER_HUB;
use crate::tool::{text, text_file};

const MAX_DOCKER_CONFIG: usize = 4 << 20;

/// Credentials, or why there are none. A public repository needs none, so the reason matters only after a refusal.
pub(super) type Found = Arc<Result<DockerCredential, String>>;

/// Looks up each registry once, because a helper may ask the user to unlock something.
#[derive(Default)]
pub struct Keychain(Mutex<HashMap<String, Found>>);

impl Keychain {
    pub(super) async fn get(&self, registry: &str) -> Found {
        let mut known = self.0.lock().await;
        if let Some(found) = known.get(registry) {
            return found.clone();
        }
        let name = registry.to_owned();
        let found = tokio::task::spawn_blocking(move || look_up(&name)).await;
        let found = Arc::new(found.unwrap_or_else(|error| Err(error.to_string())));
        known.entry(registry.to_owned()).or_insert(found).clone()
    }
}

fn look_up(registry: &str) -> Result<DockerCredential, String> {
    let dir = std::env::var_os("DOCKER_CONFIG").filter(|dir| !dir.is_empty()).map(PathBuf::from);
    let dir = dir.or_else(|| Some(dirs::home_dir()?.join(".docker"))).ok_or("there is no home directory")?;
    let path = dir.join("config.json");
    let (shown, none) = (path.display(), || format!("{} has no credentials for it", path.display()));
    let config = text_file::read(&path, MAX_DOCKER_CONFIG).map_err(|error| match error.kind() {
        ErrorKind::NotFound => none(),
        _ => format!("{shown} cannot be read: {error}"),
    })?;
    // Docker Hub's credentials are under the address of its first API.
    let key = if registry == DOCKER_HUB { "https://index.docker.io/v1/" } else { registry };
    // A helper's output is never quoted, since it may have a secret.
    get_credential_from_reader(config.as_bytes(), key).map_err(|failure| match failure {
        Failure::NoCredentialConfigured => none(),
        Failure::HelperFailure { stdout, .. } if stdout.contains("credentials not found") => none(),
        Failure::HelperFailure { helper, .. } => format!("{} failed", text::quoted([helper])),
        Failure::HelperCommunicationError => {
            format!("the credential helper that {shown} names cannot be run")
        }
        Failure::MalformedHelperResponse => {
            format!("the credential helper that {shown} names gave an invalid answer")
        }
        Failure::ConfigReadError | Failure::ConfigNotFound => {
            format!("{shown} is not valid JSON in Docker's format")
        }
        Failure::CredentialDecodingError | Failure::CredentialMismatchError => {
            format!("its entry in {shown} is invalid")
        }
    })
}
