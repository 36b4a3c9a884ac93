//! CORS for web pages whose origin the guard has already accepted.

use std::convert::Infallible;

use futures_util::FutureExt;
use http::{HeaderName, Method, Request, StatusCode, header};
use tower::{Layer, ServiceExt, service_fn};
use tower_http::cors::{AllowHeaders, AllowOrigin, CorsLayer};

use super::endpoint::SESSION_ID;
use super::response::Response;

pub struct Cors(CorsLayer);

impl Cors {
    pub fn new() -> Cors {
        let layer = CorsLayer::new()
            // Echoing any origin is safe only because the guard has refused those that are not allowed.
            .allow_origin(AllowOrigin::mirror_request())
            .allow_methods([Method::GET, Method::POST, Method::DELETE])
            .allow_headers(AllowHeaders::mirror_request())
            .expose_headers([HeaderName::from_static(SESSION_ID), header::WWW_AUTHENTICATE])
            .vary([header::ORIGIN]);
        Cors(layer)
    }

    /// Answers a preflight itself. Any other request goes to `route`, and its response gets CORS
    /// headers if the request came from a web page.
    pub async fn wrap<B, F>(&self, request: Request<B>, route: impl Fn(Request<B>) -> F) -> Response
    where
        F: Future<Output = Response>,
    {
        let is_preflight = request.method() == Method::OPTIONS;
        // The layer would build headers for every call, though only a browser needs them.
        if !is_preflight && !request.headers().contains_key(header::ORIGIN) {
            return route(request).await;
        }
        let service = self.0.layer(service_fn(|request| route(request).map(Ok::<_, Infallible>)));
        let Ok(mut response) = service.oneshot(request).await;
        if is_preflight {
            // The layer answers 200, and has no setting for the status.
            *response.status_mut() = StatusCode::NO_CONTENT;
        }
        response
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::mcp::server::http::response::empty;

    const PAGE: &str = "https://app.example";

    /// Sends the request to a route that always answers 401.
    async fn answer(request: http::request::Builder) -> Response {
        Cors::new().wrap(request.body(()).unwrap(), |_| async { empty(StatusCode::UNAUTHORIZED) }).await
    }

    #[tokio::test]
    async fn a_preflight_gets_204_without_reaching_the_route() {
        let preflight = Request::options("/mcp").header("origin", PAGE);
        let response = answer(preflight.header("access-control-request-headers", "mcp-method")).await;
        assert_eq!(response.status(), 204);
        assert_eq!(response.headers()["access-control-allow-origin"], PAGE);
        assert_eq!(response.headers()["access-control-allow-methods"], "GET,POST,DELETE");
        assert_eq!(response.headers()["access-control-allow-headers"], "mcp-method");
    }

    #[tokio::test]
    async fn a_page_can_read_a_refusal_and_the_session_id() {
        let response = answer(Request::post("/mcp").header("origin", PAGE)).await;
        assert_eq!(response.status(), 401);
        assert_eq!(response.headers()["access-control-allow-origin"], PAGE);
        assert_eq!(response.headers()["access-control-expose-headers"], "mcp-session-id,www-authenticate");
        assert_eq!(response.headers()["vary"], "origin");
    }

    #[tokio::test]
    async fn a_request_with_no_origin_gets_no_cors_headers() {
        assert!(answer(Request::post("/mcp")).await.headers().is_empty());
    }
}
