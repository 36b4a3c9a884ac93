//! Takes a request through the checks to its route: `Host` and `Origin` first, then CORS, then the token.

use http::{Method, Request, StatusCode, header};
use hyper::body::Incoming;

use super::cors::Cors;
use super::endpoint::Endpoint;
use super::guard::Guard;
use super::metrics::{self, Metrics};
use super::response::{Response, plain_text, with_body, with_header};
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

    pub async fn answer(&self, request: Request<Incoming>) -> Response {
        // A health probe has no token and may send any `Host`. It learns only that the server is up.
        if is_get_or_head(&request) && matches!(request.uri().path(), "/health" | "/healthz") {
            return plain_text(StatusCode::OK, "ok");
        }
        if let Err(reason) = self.guard.check_host_and_origin(request.headers()) {
            return plain_text(StatusCode::FORBIDDEN, reason);
        }
        // CORS wraps the token check: a preflight carries no token, and a page must be able to read a 401.
        self.cors.wrap(request, |request| self.authorize_and_route(request)).await
    }

    async fn authorize_and_route(&self, request: Request<Incoming>) -> Response {
        if !self.guard.is_authorized(request.headers()) {
            let refusal =
                plain_text(StatusCode::UNAUTHORIZED, "send the token as `Authorization: Bearer TOKEN`");
            return with_header(refusal, header::WWW_AUTHENTICATE, "Bearer");
        }
        match request.uri().path() {
            "/mcp" | "/mcp/" => self.endpoint.answer(request).await,
            "/metrics" if is_get_or_head(&request) => match self.metrics.render() {
                Ok(text) => with_body(StatusCode::OK, metrics::CONTENT_TYPE, text),
                Err(error) => plain_text(StatusCode::INTERNAL_SERVER_ERROR, &error.to_string()),
            },
            _ => plain_text(StatusCode::NOT_FOUND, "MCP is at /mcp"),
        }
    }
}

fn is_get_or_head(request: &Request<Incoming>) -> bool {
    matches!(*request.method(), Method::GET | Method::HEAD)
}
