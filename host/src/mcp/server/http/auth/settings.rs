//! The ways in which a configuration lets a request name its user.

use std::collections::HashMap;
use std::time::Duration;

use http::HeaderName;
use ipnet::IpNet;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use url::Url;

use crate::sandbox::Network;
use crate::tool::Problem;

const METADATA_PATH: &str = "/.well-known/oauth-protected-resource";

#[derive(Default, PartialEq)]
pub struct Logins {
    /// The ids of the users who have a token.
    pub tokens: HashMap<TokenDigest, String>,
    /// The users whose token cannot be used now. Their ids stay reserved.
    pub locked_out: Vec<String>,
    pub oidc: Option<Oidc>,
    pub proxy: Option<Proxy>,
    /// Why some of these are missing. They matter only to an HTTP server.
    pub problems: Vec<Problem>,
}

impl Logins {
    pub fn is_empty(&self) -> bool {
        self.tokens.is_empty() && self.oidc.is_none() && self.proxy.is_none()
    }
}

/// Tokens are kept and compared only as digests, so the time that a comparison takes reveals nothing of one.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct TokenDigest([u8; 32]);

impl TokenDigest {
    pub fn of(token: &str) -> TokenDigest {
        TokenDigest(Sha256::digest(token).into())
    }
}

/// A proxy that has authenticated the user. It must meet each condition that is set, and at least one is.
#[derive(PartialEq)]
pub struct Proxy {
    pub user_header: HeaderName,
    pub roles_header: Option<HeaderName>,
    pub addresses: Option<Vec<IpNet>>,
    pub token: Option<TokenDigest>,
}

#[derive(Clone, PartialEq)]
pub struct Oidc {
    pub issuer: String,
    /// The URL by which clients know this server, as it was written.
    pub resource: String,
    pub resource_url: Url,
    pub audience: Vec<String>,
    pub scopes: Vec<String>,
    pub user_claim: String,
    pub roles_claim: String,
    pub jwks_url: Option<Url>,
    pub key_refresh: Duration,
    pub network: Network,
}

impl Oidc {
    /// The protected-resource metadata of RFC 9728.
    pub fn metadata(&self) -> Value {
        let mut metadata = json!({
            "resource": self.resource,
            "authorization_servers": [self.issuer],
            "bearer_methods_supported": ["header"],
        });
        if !self.scopes.is_empty() {
            metadata["scopes_supported"] = self.scopes.clone().into();
        }
        metadata
    }

    pub fn metadata_url(&self) -> String {
        format!("{}{METADATA_PATH}{}", self.resource_url.origin().ascii_serialization(), self.resource_path())
    }

    /// Clients try the path with the resource's own, and then without. A proxy may have shortened that to `/mcp`.
    pub fn is_metadata_path(&self, path: &str) -> bool {
        let rest = path.strip_prefix(METADATA_PATH).map(|rest| rest.trim_end_matches('/'));
        rest.is_some_and(|rest| ["", "/mcp", self.resource_path()].contains(&rest))
    }

    fn resource_path(&self) -> &str {
        self.resource_url.path().trim_end_matches('/')
    }
}
