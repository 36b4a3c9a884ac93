//! Fetches a provider's public keys, and keeps them current as it rotates them.

use std::error::Error;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use arc_swap::ArcSwapOption;
use http_body_util::{BodyExt, Limited};
use jsonwebtoken::jwk::{Jwk, PublicKeyUse};
use jsonwebtoken::{AlgorithmFamily, DecodingKey};
use serde::Deserialize;
use serde_json::Value;
use tokio::sync::Mutex;
use tokio::time::{Instant, sleep_until, timeout};
use url::Url;

use super::settings::Oidc;
use crate::tool::text;
use crate::web;

/// The shortest time between two fetches. Anyone can cause one, by naming a key that does not exist.
const MIN_INTERVAL: Duration = Duration::from_secs(2);
const FETCH_TIMEOUT: Duration = Duration::from_secs(10);
/// While the provider cannot be reached, keys stay in use for this much longer than `key_refresh`.
const GRACE: Duration = Duration::from_secs(3600);
const MAX_DOCUMENT: usize = 1 << 20;
const MAX_KEYS: usize = 100;

type Failure = Box<dyn Error + Send + Sync>;

pub struct Key {
    pub id: Option<String>,
    /// The one algorithm that the provider uses it with, if it says.
    pub algorithm: Option<String>,
    pub key: DecodingKey,
}

/// The keys of one fetch. `T` is whatever is valid only as long as they are.
pub struct KeySet<T> {
    pub keys: Vec<Key>,
    pub derived: T,
    fetched: Instant,
}

pub struct Keys<T> {
    pub oidc: Oidc,
    current: ArcSwapOption<KeySet<T>>,
    /// Is locked during a fetch.
    attempts: Arc<Mutex<Attempts>>,
    is_failing: AtomicBool,
}

/// When the latest fetch started, and when the latest one that ran to its end did.
#[derive(Default)]
struct Attempts {
    started: Option<Instant>,
    completed: Option<Instant>,
}

impl<T: Default + Send + Sync + 'static> Keys<T> {
    pub fn new(oidc: Oidc) -> Keys<T> {
        let (current, attempts, is_failing) = Default::default();
        Keys { oidc, current, attempts, is_failing }
    }

    /// Keys that are no older than `key_refresh`, as long as the provider answers. On a busy server they are
    /// fetched again in the background, at half that age.
    pub async fn current(self: &Arc<Self>) -> Option<Arc<KeySet<T>>> {
        let refresh = self.oidc.key_refresh;
        let max_age = if self.is_failing.load(Relaxed) { refresh.saturating_add(GRACE) } else { refresh };
        let Some(set) = self.younger_than(max_age) else { return self.fetched_anew().await };
        if set.fetched.elapsed() > refresh / 2
            && let Ok(mut attempts) = self.attempts.clone().try_lock_owned()
        {
            let this = self.clone();
            tokio::spawn(async move { this.attempt(&mut attempts).await });
        }
        Some(set)
    }

    /// Waits for a fetch that starts from now on. All who wait share one.
    pub async fn fetched_anew(&self) -> Option<Arc<KeySet<T>>> {
        let (asked, mut attempts) = (Instant::now(), self.attempts.lock().await);
        if attempts.completed.is_none_or(|started| started < asked) {
            self.attempt(&mut attempts).await;
        }
        self.younger_than(self.oidc.key_refresh.saturating_add(GRACE))
    }

    pub fn is_failing(&self) -> bool {
        self.is_failing.load(Relaxed)
    }

    fn younger_than(&self, age: Duration) -> Option<Arc<KeySet<T>>> {
        self.current.load_full().filter(|set| set.fetched.elapsed() < age)
    }

    async fn attempt(&self, attempts: &mut Attempts) {
        if let Some(started) = attempts.started {
            sleep_until(started + MIN_INTERVAL).await;
        }
        let fetched = *attempts.started.insert(Instant::now());
        let outcome = timeout(FETCH_TIMEOUT, fetch(&self.oidc)).await.map_err(Failure::from).flatten();
        let was_failing = self.is_failing.swap(outcome.is_err(), Relaxed);
        match outcome {
            Ok(keys) => self.current.store(Some(Arc::new(KeySet { keys, derived: T::default(), fetched }))),
            Err(_) if was_failing => {}
            Err(error) => {
                let causes = std::iter::successors(Some(&*error as &dyn Error), |cause| (*cause).source());
                let cause = Vec::from_iter(causes.map(ToString::to_string)).join(": ");
                tracing::error!(
                    "cannot fetch the keys of {}: {}",
                    self.oidc.issuer,
                    text::one_line(&cause, 600)
                );
            }
        }
        attempts.completed = Some(fetched);
    }
}

async fn fetch(oidc: &Oidc) -> Result<Vec<Key>, Failure> {
    let url = match &oidc.jwks_url {
        Some(url) => url.clone(),
        None => discover(oidc).await?,
    };
    let document = get(&url, oidc).await?;
    // A key that cannot be used here, such as one for encryption, must not spoil the others.
    let read = |listed: &Value| {
        let jwk = Jwk::deserialize(listed).ok()?;
        let key = DecodingKey::from_jwk(&jwk).ok().filter(|key| key.family() != AlgorithmFamily::Hmac)?;
        let signs = jwk.common.public_key_use.is_none_or(|purpose| purpose == PublicKeyUse::Signature);
        signs.then(|| Key {
            id: jwk.common.key_id,
            algorithm: listed["alg"].as_str().map(str::to_owned),
            key,
        })
    };
    let listed = document["keys"].as_array().ok_or_else(|| format!("{url} has no list of `keys`"))?;
    Ok(listed.iter().filter_map(read).take(MAX_KEYS).collect())
}

/// Finds the keys' URL in the issuer's metadata, by OpenID Connect Discovery or else by RFC 8414.
async fn discover(oidc: &Oidc) -> Result<Url, Failure> {
    let issuer = Url::parse(&oidc.issuer)?;
    let (origin, path) = (issuer.origin().ascii_serialization(), issuer.path().trim_end_matches('/'));
    let openid = format!("{origin}{path}/.well-known/openid-configuration").parse()?;
    let oauth = format!("{origin}/.well-known/oauth-authorization-server{path}").parse()?;
    let metadata = match get(&openid, oidc).await {
        Ok(metadata) => metadata,
        Err(first) => get(&oauth, oidc).await.map_err(|_| first)?,
    };
    if metadata["issuer"] != *oidc.issuer {
        return Err(
            format!("it calls itself {}, and `issuer` must be exactly that", metadata["issuer"]).into()
        );
    }
    let url = Url::parse(metadata["jwks_uri"].as_str().ok_or("its metadata has no `jwks_uri`")?)?;
    let is_safe = url.scheme() == "https" || (web::is_loopback(&url) && web::is_loopback(&issuer));
    if is_safe { Ok(url) } else { Err(format!("its keys are at {url}, which is not https").into()) }
}

async fn get(url: &Url, oidc: &Oidc) -> Result<Value, Failure> {
    let request = web::client(url, &oidc.network).await?.get(url.clone());
    let response = request.header(http::header::ACCEPT, "application/json").send().await?;
    if !response.status().is_success() {
        return Err(format!("{url} answered {}", response.status()).into());
    }
    let body = Limited::new(reqwest::Body::from(response), MAX_DOCUMENT).collect().await?.to_bytes();
    serde_json::from_slice(&body).map_err(|error| format!("{url} is not JSON: {error}").into())
}
