//! Finds a request's user: from a trusted proxy's header, a user's own token, or a provider's JWT.

use std::collections::HashSet;
use std::net::IpAddr;
use std::sync::Arc;

use http::{HeaderMap, HeaderName, header};

#[cfg(feature = "oidc")]
use super::jwt::Verifier;
use super::rejection::Rejection;
use super::settings::{Logins, Proxy, TokenDigest};
use crate::tool::{User, user};

const PROXY_TOKEN: &str = "toolcrib-proxy-token";

pub struct Authenticator {
    pub logins: Arc<Logins>,
    /// The users who have a token. A provider's or a proxy's user of the same name must not become one of them.
    reserved: HashSet<String>,
    #[cfg(feature = "oidc")]
    verifier: Option<Arc<Verifier>>,
}

pub fn bearer_token(headers: &HeaderMap) -> Option<&str> {
    let (scheme, token) =
        str::from_utf8(headers.get(header::AUTHORIZATION)?.as_bytes()).ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| token.trim())
}

impl Authenticator {
    /// It keeps the keys that `earlier` has fetched, if the provider's settings are the same.
    #[cfg_attr(not(feature = "oidc"), expect(unused_variables))]
    pub fn new(logins: Arc<Logins>, earlier: Option<&Authenticator>) -> Authenticator {
        Authenticator {
            reserved: logins.tokens.values().chain(&logins.locked_out).cloned().collect(),
            #[cfg(feature = "oidc")]
            verifier: match earlier {
                Some(earlier) if earlier.logins.oidc == logins.oidc => earlier.verifier.clone(),
                _ => logins.oidc.clone().map(|oidc| Arc::new(Verifier::new(oidc))),
            },
            logins,
        }
    }

    pub async fn user(&self, headers: &HeaderMap, peer: IpAddr) -> Result<User, Rejection> {
        let missing = match &self.logins.proxy {
            Some(proxy) if headers.contains_key(&proxy.user_header) => {
                match check_trust(proxy, headers, peer) {
                    Ok(()) => return self.checked(user_from(proxy, headers)?),
                    Err(cause) => Rejection::UntrustedProxy(cause),
                }
            }
            Some(proxy) if headers.contains_key(PROXY_TOKEN) => Rejection::invalid(format!(
                "the request has the proxy's token, but no `{}`",
                proxy.user_header
            )),
            _ => Rejection::NoCredentials,
        };
        let token = bearer_token(headers).ok_or(missing)?;
        let digest = TokenDigest::of(token);
        if let Some(id) = self.logins.tokens.get(&digest) {
            return Ok(User::new(id));
        }
        #[cfg(feature = "oidc")]
        if let Some(verifier) = &self.verifier {
            return self.checked(verifier.user(token, digest).await?);
        }
        Err(Rejection::UNKNOWN_TOKEN)
    }

    fn checked(&self, user: User) -> Result<User, Rejection> {
        user::check_id(user.id()).map_err(|rule| Rejection::invalid(format!("a user's id {rule}")))?;
        if self.reserved.contains(user.id()) {
            return Err(Rejection::invalid(format!(
                "the id {user} belongs to a user who has a token in the configuration"
            )));
        }
        Ok(user)
    }
}

fn check_trust(proxy: &Proxy, headers: &HeaderMap, peer: IpAddr) -> Result<(), &'static str> {
    if proxy
        .addresses
        .as_ref()
        .is_some_and(|all| !all.iter().any(|network| network.contains(&peer.to_canonical())))
    {
        return Err("the header that names the user did not come from the trusted proxy's address");
    }
    let sent = headers.get(PROXY_TOKEN).and_then(|token| token.to_str().ok()).map(TokenDigest::of);
    match (proxy.token, sent) {
        (Some(_), None) => Err("the header that names the user came without `Toolcrib-Proxy-Token`"),
        (Some(token), Some(sent)) if sent != token => {
            Err("`Toolcrib-Proxy-Token` is not the trusted proxy's")
        }
        _ => Ok(()),
    }
}

fn user_from(proxy: &Proxy, headers: &HeaderMap) -> Result<User, Rejection> {
    // A proxy that adds its header to the client's, where it should replace it, would let the client choose.
    let text = |name: &HeaderName| match Vec::from_iter(headers.get_all(name))[..] {
        [] => Ok(""),
        [one] => {
            str::from_utf8(one.as_bytes()).map_err(|_| Rejection::invalid(format!("`{name}` is not UTF-8")))
        }
        _ => Err(Rejection::invalid(format!("`{name}` came more than once"))),
    };
    let roles = proxy.roles_header.as_ref().map(text).transpose()?.unwrap_or_default();
    let roles = roles.split(',').map(str::trim).filter(|role| !role.is_empty());
    Ok(User::new(text(&proxy.user_header)?).with_roles(roles))
}
