//! Every request goes through here. The gate checks it and each of its redirects against the grants,
//! adds secrets, decodes the response, and masks the secrets in it.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use bytes::Bytes;
use http::header::{self, HeaderMap, HeaderName, HeaderValue};
use http::{Method, Response, StatusCode};
use tokio::sync::{Semaphore, SemaphorePermit};
use url::Url;

use super::coding::{self, Accepted};
use super::grant::HostGrant;
use super::message::{Failure, MAX_BODY, Options, Request, is_reserved_header};
use super::network::{Network, Outgoing};
use super::placeholder;
use super::pool::Pool;
use super::secret::Secret;
use crate::admission::Account;
use crate::sandbox::capability::contract::PluginInfo;
use crate::sandbox::mask::Mask;
use crate::sandbox::need::Need;
use crate::telemetry::Span;
use crate::tool::{TraceParent, text};

/// The maximum number of requests in one call, including denied requests and redirects.
pub(super) const MAX_REQUESTS: usize = 100;
/// The maximum number of one call's requests in progress at once. Each uses a socket and up to two bodies.
const MAX_CONCURRENT: usize = 6;
/// The maximum total size of one call's responses. The host keeps each until the guest reads it.
const MAX_RECEIVED: usize = 128 << 20;
const MAX_REDIRECTS: usize = 10;
const MAX_URL: usize = 16 << 10;
const USER_AGENT: &str = concat!("toolcrib/", env!("CARGO_PKG_VERSION"));

/// Which requests a plugin may make, and how they are sent.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Settings {
    pub hosts: Vec<HostGrant>,
    pub allow_private: bool,
    pub secrets: Vec<Secret>,
    /// `None` means direct connections and the system's certificates.
    pub network: Option<Arc<Network>>,
    /// Set for each loaded plugin, so that it is never shared through a clone of its grants.
    pub pool: Option<Pool>,
}

/// One call's gate. It has its own copy of the settings, because `wasi:http` sends from other tasks.
pub(super) struct Gate {
    pub account: Account,
    plugin_id: String,
    settings: Settings,
    network: Arc<Network>,
    pool: Pool,
    mask: Mask,
    trace: Option<TraceParent>,
    requests: AtomicUsize,
    received: AtomicUsize,
    permits: Semaphore,
}

impl Gate {
    pub fn new(
        settings: &Settings,
        plugin: &PluginInfo,
        account: &Account,
        trace: Option<&TraceParent>,
    ) -> Gate {
        Gate {
            account: account.clone(),
            plugin_id: plugin.id.clone(),
            settings: settings.clone(),
            network: settings.network.clone().unwrap_or_default(),
            pool: settings.pool.clone().unwrap_or_default(),
            mask: plugin.mask.clone(),
            trace: trace.cloned(),
            requests: AtomicUsize::new(0),
            received: AtomicUsize::new(0),
            permits: Semaphore::new(MAX_CONCURRENT),
        }
    }

    /// A gate with other settings, and with what the call has used so far.
    pub fn renewed(&self, settings: &Settings, plugin: &PluginInfo) -> Gate {
        let [requests, received] =
            [&self.requests, &self.received].map(|it| it.load(Ordering::Relaxed).into());
        Gate { requests, received, ..Gate::new(settings, plugin, &self.account, self.trace.as_ref()) }
    }

    /// Waits until another request may start. Hold the permit while buffering its body and sending it.
    pub async fn acquire(&self) -> Option<SemaphorePermit<'_>> {
        self.permits.acquire().await.ok()
    }

    pub async fn send(&self, request: Request, options: Options) -> Result<Response<Bytes>, Failure> {
        self.follow_redirects(request, options).await.map_err(|mut failure| {
            if let Failure::Denied(cause) | Failure::Failed(cause) = &mut failure {
                self.mask.string(cause);
            }
            failure
        })
    }

    async fn follow_redirects(
        &self,
        Request { mut method, url, mut headers, mut body }: Request,
        options: Options,
    ) -> Result<Response<Bytes>, Failure> {
        if body.len() > MAX_BODY {
            return Err(Failure::body_too_large("request"));
        }
        let mut url = parse_url(None, &url)?;
        let reserved: Vec<_> = headers.keys().filter(|name| is_reserved_header(name)).cloned().collect();
        for name in reserved {
            headers.remove(name);
        }
        headers.entry(header::USER_AGENT).or_insert(HeaderValue::from_static(USER_AGENT));

        for _ in 0..=MAX_REDIRECTS {
            let response = self.exchange(&method, &url, headers.clone(), body.clone(), options).await?;
            let is_redirect = !options.returns_redirects
                && matches!(response.status().as_u16(), 301 | 302 | 303 | 307 | 308);
            // The response is already masked, so a secret that the server put in `Location` is not sent on.
            let Some(location) = response.headers().get(header::LOCATION).filter(|_| is_redirect) else {
                return Ok(response);
            };
            let next = parse_url(Some(&url), &String::from_utf8_lossy(location.as_bytes()))?;
            if next.origin() != url.origin() {
                headers.remove(header::AUTHORIZATION);
                headers.remove(header::COOKIE);
            }
            let becomes_get = match response.status() {
                StatusCode::SEE_OTHER => method != Method::HEAD,
                StatusCode::MOVED_PERMANENTLY | StatusCode::FOUND => method == Method::POST,
                _ => false,
            };
            if becomes_get {
                method = Method::GET;
                body = Bytes::new();
                headers.remove(header::CONTENT_TYPE);
            }
            url = next;
        }
        Err(Failure::Failed(format!("the request exceeded the limit of {MAX_REDIRECTS} redirects")))
    }

    /// Checks and sends one request, without following a redirect.
    async fn exchange(
        &self,
        method: &Method,
        url: &Url,
        mut headers: HeaderMap,
        body: Bytes,
        options: Options,
    ) -> Result<Response<Bytes>, Failure> {
        let Gate { settings, network, pool, account, .. } = self;
        if self.requests.fetch_add(1, Ordering::Relaxed) >= MAX_REQUESTS {
            return Err(Failure::Failed(format!("the call exceeded the limit of {MAX_REQUESTS} requests")));
        }
        let mut target = url.clone();
        let secrets: Vec<_> =
            settings.secrets.iter().filter(|secret| secret.host().permits_parsed(method, url)).collect();
        if let Some((name, file)) = secrets.iter().find_map(|secret| Some((secret.missing()?, secret.file())))
        {
            let origin = url.origin().ascii_serialization();
            if let Some(file) = file {
                self.warn(format_args!(
                    "was denied a request to {origin}, because {} has no secret",
                    file.display()
                ));
            }
            return Err(Failure::Denied(format!(
                "requests to {origin} need the user's secret `{name}`, which is not set"
            )));
        }
        secrets.iter().for_each(|secret| secret.add_to(&mut target, &mut headers));
        let missing = placeholder::missing_secrets(&target, &headers);
        let matching: Vec<_> =
            settings.hosts.iter().filter(|grant| grant.permits_parsed(method, url)).collect();
        if matching.is_empty() {
            return Err(self.deny(method, url, missing));
        }
        if !missing.is_empty() {
            self.warn(format_args!(
                "sent a placeholder for a secret{}",
                Need::advice(&self.plugin_id, &missing)
            ));
        } else if let Some(name) = secrets.is_empty().then(|| placeholder::out_of_reach(url, &body)).flatten()
        {
            self.warn(format_args!(
                "sent the placeholder for {name} in a path or a body, where no secret can be added; to let the \
                 plugin see the real value, set it under `env`"
            ));
        }
        let may_be_private = settings.allow_private || matching.iter().any(|grant| grant.is_ip_address());

        if !secrets.is_empty() {
            // A secret cannot be found in a body whose coding the host does not know.
            headers.insert(header::ACCEPT_ENCODING, HeaderValue::from_static("identity"));
        }
        let accepted = Accepted::by(&headers);
        let span = Span::request(method, url, self.trace.as_ref());
        // A plugin that sends a trace of its own keeps it.
        if let Some(trace) =
            span.as_ref().filter(|_| !headers.contains_key(TraceParent::PARENT)).map(Span::as_parent)
        {
            headers.extend(
                trace
                    .fields()
                    .filter_map(|(name, value)| Some((HeaderName::from_static(name), value.parse().ok()?))),
            );
        }
        let timeouts = options.timeouts;
        let outgoing =
            Outgoing { method, url: &target, headers, body, may_be_private, timeouts, pool, account };
        let sent = network.send(&outgoing).await;
        if let Some(span) = span {
            span.end_request(sent.as_ref().ok().map(Response::status));
        }
        let mut response = sent.inspect_err(|failure| {
            if let Failure::Denied(cause) = failure {
                self.warn(format_args!(
                    "was denied a request, because {cause}; to allow it, set its `allow_private`"
                ));
            }
        })?;
        // A guest that asked for a coding expects to decode it, but secrets can be masked only in plain text.
        if options.always_decodes || !self.mask.is_empty() || !accepted.covers(&response) {
            response = coding::decode(response, account).await?;
        }

        let size = response.body().len();
        if self.received.fetch_add(size, Ordering::Relaxed) + size > MAX_RECEIVED {
            return Err(Failure::Failed(format!(
                "the call's responses exceeded the limit of {}",
                text::size(MAX_RECEIVED)
            )));
        }
        if !secrets.is_empty() && !coding::codings(&response).is_empty() {
            return Err(Failure::Failed(
                "the response is compressed, so it cannot be checked for secrets".into(),
            ));
        }
        self.masked(response).await
    }

    /// Explains why no grant allows a request, to the guest and to the operator. `secrets` are those that
    /// it would need as well.
    fn deny(&self, method: &Method, url: &Url, secrets: Vec<Need>) -> Failure {
        let (origin, path) = (url.origin().ascii_serialization(), text::one_line(url.path(), 200));
        let mut for_host = self.settings.hosts.iter().filter(|grant| grant.permits_origin(url)).peekable();
        let (reason, advice) = if for_host.peek().is_none() {
            let host = Need::Host { host: origin.clone(), methods: None, paths: None };
            let section = Need::advice(&self.plugin_id, &[vec![host], secrets].concat());
            ("", format!("add \"{origin}\" to its `hosts`{section}"))
        } else if for_host.any(|grant| grant.permits_path(url)) {
            (": the host is granted, but not this method", format!("add {method} to that host's `methods`"))
        } else {
            (": the host is granted, but not this path", "add the path to that host's `paths`".to_owned())
        };
        self.warn(format_args!("was denied {method} {origin}{path}{reason}; to allow it, {advice}"));
        Failure::Denied(format!("this plugin is not allowed to {method} {origin}{path}{reason}"))
    }

    async fn masked(&self, response: Response<Bytes>) -> Result<Response<Bytes>, Failure> {
        let mask = &self.mask;
        if mask.is_empty() {
            return Ok(response);
        }
        let (mut head, mut body) = response.into_parts();
        let clean = |(name, value): (&HeaderName, &HeaderValue)| {
            let name = HeaderName::from_bytes(&mask.bytes(name.as_ref())).ok()?;
            Some((name, HeaderValue::from_bytes(&mask.bytes(value.as_bytes())).ok()?))
        };
        head.headers = head.headers.iter().filter_map(clean).collect();
        let (mask, plain, charge) = (mask.clone(), body.clone(), self.account.memory());
        let replace = move || match mask.bytes(&plain) {
            std::borrow::Cow::Owned(masked) => Some(charge.hold(masked)),
            std::borrow::Cow::Borrowed(_) => None,
        };
        if let Some(masked) = self.account.untimed_work(body.len() * Mask::COST_PER_BYTE, replace).await? {
            head.headers.insert(header::CONTENT_LENGTH, masked.len().into());
            body = masked;
        }
        Ok(Response::from_parts(head, body))
    }

    /// Logs how to widen the grant. That advice is for the operator, so the model never sees it.
    fn warn(&self, advice: fmt::Arguments) {
        tracing::warn!("plugin `{}` {}", self.plugin_id, self.mask.text(&advice.to_string()));
    }
}

fn parse_url(base: Option<&Url>, text: &str) -> Result<Url, Failure> {
    let invalid = |cause: &dyn fmt::Display| {
        Failure::Failed(format!("`{}` is not a usable URL: {cause}", text::one_line(text, 200)))
    };
    if text.len() > MAX_URL {
        return Err(invalid(&format_args!("it is longer than {}", text::size(MAX_URL))));
    }
    match Url::options().base_url(base).parse(text).map_err(|error| invalid(&error))? {
        url if !matches!(url.scheme(), "http" | "https") => Err(invalid(&"only http and https are allowed")),
        url if !url.username().is_empty() || url.password().is_some() => {
            Err(invalid(&"a user name or password belongs in a header"))
        }
        url => Ok(url),
    }
}
