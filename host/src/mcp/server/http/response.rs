//! The server's response type, and constructors for simple responses.

use std::convert::Infallible;

use bytes::Bytes;
use http::{HeaderValue, StatusCode, header};
use http_body_util::{BodyExt, Full, combinators::BoxBody};

pub type Response = http::Response<BoxBody<Bytes, Infallible>>;

pub fn empty(status: StatusCode) -> Response {
    let mut response = Response::default();
    *response.status_mut() = status;
    response
}

pub fn with_body(status: StatusCode, content_type: &'static str, body: String) -> Response {
    with_header(empty(status).map(|_| Full::from(body).boxed()), header::CONTENT_TYPE, content_type)
}

pub fn plain_text(status: StatusCode, line: &str) -> Response {
    with_body(status, "text/plain; charset=utf-8", format!("{line}\n"))
}

pub fn with_header(
    mut response: Response,
    name: impl header::IntoHeaderName,
    value: &'static str,
) -> Response {
    response.headers_mut().insert(name, HeaderValue::from_static(value));
    response
}
