//! Takes a request through the checks to its route: `Host` and `Origin` first, then CORS, then who is asking.

use std::net::IpAddr;

use http::{Method, Request, StatusCode, header};
use hyper::body::Incoming;

use super::auth::Rejection;
use super::cors::Cors;
use super::endpoint::Endpoint;
use super::guard::Guard;
use super::metrics::{self, Metrics};
use super::ready::Readiness;
use super::response::{Response, plain_text, with_body, with_header};
use crate::mcp::server::handler::Handler;
use crate::tool::{Problem, ProblemKind};

pub struct Routes {
    guard: Guard,
    cors: Cors,
    endpoint: Endpoint,
    metrics: Metrics,
    pub readiness: Readiness,
}

impl Routes {
    pub fn new(guard: Guard, handler: Handler, max_message: usize) -> Result<Routes, Problem> {
        let metrics = Metrics::start(&handler.served.registry)
            .map_err(|error| Problem::caused_by(ProblemKind::System, "cannot set up the metrics", error))?;
        let readiness = Readiness::new(handler.served.registry.clone(), guard.live.clone());
        Ok(Routes {
            guard,
            cors: Cors::new(),
            endpoint: Endpoint::new(handler, max_message),
            metrics,
            readiness,
        })
    }

    pub async fn answer(&self, request: Request<Incoming>, peer: IpAddr) -> Response {
        if let Some(response) = self.answer_probe(&request).await {
            return response;
        }
        if let Err(rejection) = self.guard.check_host_and_origin(request.headers()) {
            return self.refuse(&rejection, peer);
        }
        // CORS wraps the token check: a preflight carries no token, and a page must be able to read a 401.
        self.cors.wrap(request, |request| self.authorize_and_route(request, peer)).await
    }

    /// Once the server takes no more requests, it still answers probes.
    pub async fn answer_while_stopping(&self, request: Request<Incoming>) -> Response {
        let refusal = || plain_text(StatusCode::SERVICE_UNAVAILABLE, "the server is shutting down");
        self.answer_probe(&request).await.unwrap_or_else(|| with_header(refusal(), header::RETRY_AFTER, "1"))
    }

    /// A probe has no token and may send any `Host`. It learns only whether the server is up, or ready.
    async fn answer_probe(&self, request: &Request<Incoming>) -> Option<Response> {
        match Some(request.uri().path()).filter(|_| is_get_or_head(request))? {
            "/health" | "/healthz" => Some(plain_text(StatusCode::OK, "ok")),
            "/ready" | "/readyz" => Some(self.readiness.answer().await),
            _ => None,
        }
    }

    async fn authorize_and_route(&self, request: Request<Incoming>, peer: IpAddr) -> Response {
        if let Some(metadata) = self.metadata(&request) {
            return metadata;
        }
        let user = match self.guard.admit(request.headers(), peer, request.uri().path() == "/metrics").await {
            Ok(user) => user,
            Err(rejection) => return self.refuse(&rejection, peer),
        };
        match request.uri().path() {
            "/mcp" | "/mcp/" => self.endpoint.answer(request, user).await,
            "/metrics" if is_get_or_head(&request) => match self.metrics.render() {
                Ok(text) => with_body(StatusCode::OK, metrics::CONTENT_TYPE, text),
                Err(error) => plain_text(StatusCode::INTERNAL_SERVER_ERROR, &error.to_string()),
            },
            _ => plain_text(StatusCode::NOT_FOUND, "MCP is at /mcp"),
        }
    }

    /// The document that tells a client with no token where to get one.
    fn metadata(&self, request: &Request<Incoming>) -> Option<Response> {
        let path = Some(request.uri().path()).filter(|_| is_get_or_head(request))?;
        let users = self.guard.live.authenticator()?;
        let oidc = users.logins.oidc.as_ref().filter(|oidc| oidc.is_metadata_path(path))?;
        Some(with_body(StatusCode::OK, "application/json", oidc.metadata().to_string()))
    }

    fn refuse(&self, rejection: &Rejection, peer: IpAddr) -> Response {
        self.metrics.count_refusal(rejection.label());
        tracing::info!("refused a request from {peer} ({}): {}", rejection.label(), rejection.cause());
        let users = self.guard.live.authenticator();
        rejection.response(users.as_ref().and_then(|users| users.logins.oidc.as_ref()))
    }
}

fn is_get_or_head(request: &Request<Incoming>) -> bool {
    matches!(*request.method(), Method::GET | Method::HEAD)
}
