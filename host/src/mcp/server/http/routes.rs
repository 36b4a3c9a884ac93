//! Takes a request through the checks to its route: `Host` and `Origin` first, then CORS, then who is asking.

use std::net::IpAddr;

use http::{Method, Request, StatusCode};
use hyper::body::Incoming;

use super::auth::Rejection;
use super::cors::Cors;
use super::endpoint::Endpoint;
use super::guard::Guard;
use super::metrics::{self, Metrics};
use super::response::{Response, plain_text, with_body};
use crate::mcp::server::handler::Handler;
use crate::tool::{Problem, ProblemKind};

pub struct Routes {
    guard: Guard,
    cors: Cors,
    endpoint: Endpoint,
    metrics: Metrics,
}

impl Routes {
    pub fn new(guard: Guard, handler: Handler, max_message: usize) -> Result<Routes, Problem> {
        let metrics = Metrics::start(&handler.served.registry)
            .map_err(|error| Problem::caused_by(ProblemKind::System, "cannot set up the metrics", error))?;
        Ok(Routes { guard, cors: Cors::new(), endpoint: Endpoint::new(handler, max_message), metrics })
    }

    pub async fn answer(&self, request: Request<Incoming>, peer: IpAddr) -> Response {
        // A health probe has no token and may send any `Host`. It learns only that the server is up.
        if is_get_or_head(&request) && matches!(request.uri().path(), "/health" | "/healthz") {
            return plain_text(StatusCode::OK, "ok");
        }
        if let Err(rejection) = self.guard.check_host_and_origin(request.headers()) {
            return self.refuse(&rejection, peer);
        }
        // CORS wraps the token check: a preflight carries no token, and a page must be able to read a 401.
        self.cors.wrap(request, |request| self.authorize_and_route(request, peer)).await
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
