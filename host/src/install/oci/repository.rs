//! The requests of the OCI distribution API, for one repository.

use std::sync::Mutex;

use bytes::Bytes;
use docker_credential::DockerCredential::{IdentityToken, UsernamePassword};
use http::header::{ACCEPT, AUTHORIZATION, CONTENT_TYPE, LINK, LOCATION};
use http::{HeaderValue, Method, StatusCode};
use reqwest::Response;
use serde_json::Value;
use url::Url;

use super::auth;
use super::credentials::{Found, Keychain};
use super::manifest::{Descriptor, MANIFEST_TYPE, Manifest};
use super::reference::{DOCKER_HUB, Reference};
use crate::folder::lock::Digest;
use crate::install::transport::{
    Request, Route, Transport, check_digest, failure, header, read_all, status_problem,
};
use crate::sandbox::Hash;
use crate::tool::{Problem, lock, text};
use crate::web::is_loopback;

/// The size that the distribution specification asks every client to accept.
const MAX_MANIFEST: usize = 4 << 20;
const MAX_ERROR: usize = 64 << 10;
const MAX_REFERRER_PAGES: usize = 10;
const MANIFEST_TYPES: &str = "application/vnd.oci.image.manifest.v1+json, application/vnd.oci.image.index.v1+json, \
    application/vnd.docker.distribution.manifest.v2+json, application/vnd.docker.distribution.manifest.list.v2+json";

pub struct Repository<'a> {
    route: Route<'a>,
    keychain: &'a Keychain,
    registry: &'a str,
    /// It ends in `/v2/REPOSITORY/`.
    base: Url,
    scope: String,
    /// The header that was last sent, and the credentials that it came from.
    session: Mutex<Option<(Option<HeaderValue>, Found)>>,
}

impl<'a> Repository<'a> {
    /// `actions` is `pull`, or `pull,push`.
    pub async fn open(
        transport: &'a Transport,
        keychain: &'a Keychain,
        Reference { registry, repository, .. }: &'a Reference,
        allows_http: bool,
        actions: &str,
    ) -> Result<Repository<'a>, Problem> {
        let host = if registry == DOCKER_HUB { "registry-1.docker.io" } else { registry };
        let address = |scheme| Url::parse(&format!("{scheme}://{host}/v2/{repository}/")).map_err(failure);
        let (plain, secure) = (address("http")?, address("https")?);
        let route = transport.route(&plain, allows_http);
        let may_be_plain = is_loopback(&plain) || (allows_http && !route.answers(&secure).await);
        let base = if may_be_plain && route.answers(&plain).await { plain } else { secure };
        let scope = format!("repository:{repository}:{actions}");
        Ok(Repository { route, keychain, registry, base, scope, session: Mutex::default() })
    }

    /// Returns the digest of what `version` names, and the layer in it that is the plugin.
    pub async fn find_plugin(&self, version: &str) -> Result<(Digest, Descriptor), Problem> {
        let missing = |version: &str| {
            let (kind, help) = match version.contains(':') {
                true => (
                    "digest",
                    "that version may have been deleted; `toolcrib update` takes what a tag names now",
                ),
                false => ("tag", "check the spelling; `oras repo tags` lists a repository's tags"),
            };
            let message =
                format_args!("{} has no such repository, or no {kind} `{version}` in it", self.registry);
            Problem::plugin(message, help)
        };
        let (digest, mut manifest) = self.manifest(version).await?.ok_or_else(|| missing(version))?;
        if let Some(entry) = manifest.wasm_entry()? {
            let inner = entry.digest()?.to_string();
            (_, manifest) = self.manifest(&inner).await?.ok_or_else(|| missing(&inner))?;
        }
        Ok((digest, manifest.wasm_layer()?.clone()))
    }

    /// `version` is a tag or a digest.
    pub(super) async fn manifest(&self, version: &str) -> Result<Option<(Digest, Manifest)>, Problem> {
        let request =
            self.request(Method::GET, &format!("manifests/{version}"))?.with(ACCEPT, MANIFEST_TYPES);
        let response = self.send(request).await?;
        if response.status() == StatusCode::NOT_FOUND {
            return Ok(None);
        }
        let mut response = self.successful(response).await?;
        let expected =
            Digest::parse(version).or_else(|| Digest::parse(header(&response, "docker-content-digest")?));
        let json = read_all(&mut response, MAX_MANIFEST, "its manifest").await?;
        let digest = Digest(Hash::of(&json));
        check_digest("its manifest", digest, expected)?;
        Ok(Some((digest, Manifest::parse(&json)?)))
    }

    /// The caller checks the body against the digest.
    pub async fn blob(&self, digest: Digest) -> Result<Response, Problem> {
        self.successful(self.send(self.request(Method::GET, &format!("blobs/{digest}"))?).await?).await
    }

    /// The manifests whose subject is `digest`. A registry that lacks this API has none.
    pub(super) async fn referrers(&self, digest: Digest) -> Result<Vec<Descriptor>, Problem> {
        let (mut found, mut request) =
            (Vec::new(), self.request(Method::GET, &format!("referrers/{digest}"))?);
        for _ in 0..MAX_REFERRER_PAGES {
            let response = self.send(request).await?;
            // The specification says 404, but older registries give the others too.
            if matches!(response.status().as_u16(), 400 | 401 | 403..=406 | 501) {
                break;
            }
            let mut response = self.successful(response).await?;
            let link =
                header(&response, LINK.as_str()).and_then(|link| link.strip_prefix('<')?.split_once('>'));
            let next = link.and_then(|(target, _)| response.url().join(target).ok());
            let page =
                Manifest::parse(&read_all(&mut response, MAX_MANIFEST, "its list of referrers").await?)?;
            found.extend_from_slice(page.manifests());
            let Some(next) = next else { break };
            request = Request::new(Method::GET, next);
        }
        Ok(found)
    }

    /// Uploads `content`, unless the repository has it.
    pub(super) async fn push_blob(&self, content: Bytes) -> Result<(), Problem> {
        let digest = Digest(Hash::of(&content));
        if self.send(self.request(Method::HEAD, &format!("blobs/{digest}"))?).await?.status().is_success() {
            return Ok(());
        }
        let started =
            self.successful(self.send(self.request(Method::POST, "blobs/uploads/")?).await?).await?;
        let target =
            header(&started, LOCATION.as_str()).and_then(|location| started.url().join(location).ok());
        let mut target = target.ok_or_else(|| failure("the registry gave no address to upload to"))?;
        target.query_pairs_mut().append_pair("digest", &digest.to_string());
        let upload = Request { body: content, ..Request::new(Method::PUT, target) };
        self.successful(self.send(upload.with(CONTENT_TYPE, "application/octet-stream")).await?)
            .await
            .map(drop)
    }

    pub(super) async fn push_manifest(&self, tag: &str, body: Bytes) -> Result<(), Problem> {
        let request = Request { body, ..self.request(Method::PUT, &format!("manifests/{tag}"))? };
        self.successful(self.send(request.with(CONTENT_TYPE, MANIFEST_TYPE)).await?).await.map(drop)
    }

    fn request(&self, method: Method, path: &str) -> Result<Request, Problem> {
        Ok(Request::new(method, self.base.join(path).map_err(failure)?))
    }

    /// Signs in if the registry asks, which it does again when a token has expired.
    async fn send(&self, mut request: Request) -> Result<Response, Problem> {
        // An upload's address, a next page and a redirect may all be on another host. That host gets no
        // credentials, and cannot name a token service that would get them.
        let is_own = |url: &Url| url.origin() == self.base.origin();
        let earlier = lock(&self.session).as_ref().and_then(|(header, _)| header.clone());
        request
            .headers
            .extend(earlier.filter(|_| is_own(&request.url)).map(|header| (AUTHORIZATION, header)));
        let response = self.route.send(&request).await?;
        if response.status() != StatusCode::UNAUTHORIZED || !is_own(&request.url) || !is_own(response.url()) {
            return Ok(response);
        }
        let found = self.keychain.get(self.registry).await;
        let header =
            auth::answer(response.headers(), found.as_ref().as_ref().ok(), &self.scope, &self.route).await?;
        *lock(&self.session) = Some((header.clone(), found));
        let Some(header) = header else { return Ok(response) };
        request.headers.insert(AUTHORIZATION, header);
        self.route.send(&request).await
    }

    async fn successful(&self, mut response: Response) -> Result<Response, Problem> {
        if response.status().is_success() {
            return Ok(response);
        }
        let body = read_all(&mut response, MAX_ERROR, "").await.unwrap_or_default();
        let body: Value = serde_json::from_slice(&body).unwrap_or_default();
        let message = self.without_secrets(body["errors"][0]["message"].as_str().unwrap_or_default());
        let problem = status_problem(&response, &text::one_line(&message, 200));
        let is_refusal = matches!(response.status(), StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN);
        if !is_refusal || response.url().origin() != self.base.origin() {
            return Err(problem);
        }
        let cause = match self.keychain.get(self.registry).await.as_ref() {
            Ok(_) => "the stored credentials are wrong, or do not allow this".to_owned(),
            Err(cause) => cause.clone(),
        };
        let help = format!(
            "check the repository's name, and sign in with `docker login {0}` or `oras login {0}`",
            self.registry
        );
        Err(problem.with_consequence(&cause).with_help(help))
    }

    /// A registry's message may quote what it was sent.
    fn without_secrets(&self, message: &str) -> String {
        let Some((sent, found)) = lock(&self.session).clone() else { return message.to_owned() };
        let credentials = found.as_ref().as_ref().ok();
        let headers = [sent, credentials.and_then(auth::basic)];
        let tokens =
            headers.iter().flatten().filter_map(|header| Some(header.to_str().ok()?.split_once(' ')?.1));
        let stored = credentials.map(|(UsernamePassword(_, secret) | IdentityToken(secret))| secret.as_str());
        let secrets = tokens.chain(stored).filter(|secret| !secret.is_empty());
        secrets.fold(message.to_owned(), |message, secret| message.replace(secret, "…"))
    }
}
