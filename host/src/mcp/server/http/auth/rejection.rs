//! Why a request was refused before it reached its route.

use std::borrow::Cow;

use http::{HeaderValue, StatusCode, header};

use super::settings::Oidc;
use crate::mcp::server::http::response::{Response, plain_text, with_header};

/// Its text never has a token. Whatever else it quotes from the request is on one line.
#[derive(Debug)]
pub enum Rejection {
    /// The `Host` or the `Origin`.
    Forbidden(&'static str),
    NoCredentials,
    /// It has the proxy's header and no bearer token, and this is why it does not count as the proxy's.
    UntrustedProxy(&'static str),
    Invalid(Cow<'static, str>),
    #[cfg_attr(not(feature = "oidc"), expect(dead_code))]
    InsufficientScope,
    #[cfg_attr(not(feature = "oidc"), expect(dead_code))]
    NoKeys,
}

impl Rejection {
    pub const UNKNOWN_TOKEN: Rejection = Rejection::Invalid(Cow::Borrowed("the token is not valid"));

    pub fn invalid(cause: impl Into<Cow<'static, str>>) -> Rejection {
        Rejection::Invalid(cause.into())
    }

    /// Its label in the metrics.
    pub fn label(&self) -> &'static str {
        match self {
            Rejection::Forbidden(_) => "host-or-origin",
            Rejection::NoCredentials => "no-credentials",
            Rejection::UntrustedProxy(_) => "untrusted-proxy",
            Rejection::Invalid(_) => "invalid-credentials",
            Rejection::InsufficientScope => "insufficient-scope",
            Rejection::NoKeys => "provider-unavailable",
        }
    }

    pub fn cause(&self) -> &str {
        match self {
            Rejection::Forbidden(cause) | Rejection::UntrustedProxy(cause) => cause,
            Rejection::NoCredentials => "send the token as `Authorization: Bearer TOKEN`",
            Rejection::Invalid(cause) => cause,
            Rejection::InsufficientScope => "the token lacks a scope that this server requires",
            Rejection::NoKeys => "the identity provider's keys cannot be fetched now",
        }
    }

    /// With a provider, the challenge tells the client where to find out how to get a token.
    pub fn response(&self, oidc: Option<&Oidc>) -> Response {
        let text = |status| plain_text(status, self.cause());
        let (mut response, error) = match self {
            Rejection::Forbidden(_) => return text(StatusCode::FORBIDDEN),
            Rejection::NoKeys => {
                return with_header(text(StatusCode::SERVICE_UNAVAILABLE), header::RETRY_AFTER, "5");
            }
            Rejection::NoCredentials | Rejection::UntrustedProxy(_) => (text(StatusCode::UNAUTHORIZED), None),
            Rejection::Invalid(_) => (text(StatusCode::UNAUTHORIZED), Some("invalid_token")),
            Rejection::InsufficientScope => (text(StatusCode::FORBIDDEN), Some("insufficient_scope")),
        };
        let challenge = oidc.and_then(|oidc| {
            let parameters = [
                ("error", error.map(str::to_owned)),
                ("error_description", error.map(|_| self.cause().replace(|c| !is_quotable(c), "?"))),
                ("scope", Some(oidc.scopes.join(" ")).filter(|scope| !scope.is_empty())),
                ("resource_metadata", Some(oidc.metadata_url())),
            ];
            let written =
                parameters.into_iter().filter_map(|(name, value)| Some(format!("{name}=\"{}\"", value?)));
            HeaderValue::try_from(format!("Bearer {}", Vec::from_iter(written).join(", "))).ok()
        });
        response
            .headers_mut()
            .insert(header::WWW_AUTHENTICATE, challenge.unwrap_or(HeaderValue::from_static("Bearer")));
        response
    }
}

fn is_quotable(c: char) -> bool {
    matches!(c, ' '..='~') && !matches!(c, '"' | '\\')
}
