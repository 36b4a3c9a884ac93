//! Turns users' tokens and the `[auth]` sections into what an HTTP server authenticates by.
//!
//! Only a server needs the tokens, so one that cannot be read is recorded, and stops nothing else.

use std::collections::HashMap;
use std::net::IpAddr;
use std::path::Path;
use std::time::Duration;

use http::HeaderName;
use ipnet::IpNet;
use url::Url;

use super::file::File;
use super::values::{self, Text};
use super::{user_keys, users};
use crate::mcp::{Logins, Oidc, Proxy, TokenDigest};
use crate::sandbox::Network;
use crate::tool::{Problem, text};
use crate::web::is_loopback;

const DEFAULT_KEY_REFRESH: Duration = Duration::from_secs(300);

/// Relative paths start from `base`.
pub(super) fn logins(file: &File, base: &Path, network: &Network) -> Result<Logins, Problem> {
    let mut logins = Logins::default();
    let mut owners = HashMap::<_, Vec<_>>::new();
    for (id, token) in file.users.iter().filter_map(|(id, user)| Some((id, user.token.as_ref()?))) {
        match digest(token, base) {
            Ok(digest) => owners.entry(digest).or_default().push(id.clone()),
            Err(problem) => {
                logins.locked_out.push(id.clone());
                logins.problems.push(users::in_section(id, problem));
            }
        }
    }
    for (digest, mut ids) in owners {
        if ids.len() == 1 {
            logins.tokens.extend(ids.pop().map(|id| (digest, id)));
        } else {
            let problem =
                Problem::config(format_args!("the users {} have the same token", text::quoted(&ids)));
            logins.problems.push(problem.with_help("make each their own with `openssl rand -hex 32`"));
            logins.locked_out.extend(ids);
        }
    }
    // In a fixed order, so that the same file gives equal settings.
    logins.locked_out.sort();
    logins.problems.sort_by(|a, b| a.message().cmp(b.message()));

    if let Some(section) = &file.auth.oidc {
        logins.oidc = Some(oidc(section, network).map_err(|problem| problem.with_prefix("[auth.oidc]:"))?);
        if !cfg!(feature = "oidc") {
            let message = "[auth.oidc] needs the `oidc` feature, which this program was built without";
            logins.problems.push(Problem::config(message));
        }
    }
    if let Some(section) = &file.auth.proxy {
        let in_section = |problem: Problem| problem.with_prefix("[auth.proxy]:");
        let proxy = proxy(section).map_err(in_section)?;
        match section.token.as_ref().map(|token| digest(token, base)).transpose() {
            Ok(token) => logins.proxy = Some(Proxy { token, ..proxy }),
            Err(problem) => logins.problems.push(in_section(problem)),
        }
    }
    Ok(logins)
}

fn digest(token: &Text, base: &Path) -> Result<TokenDigest, Problem> {
    let token = values::read(token, base).map_err(|problem| problem.with_prefix("for the token,"))?;
    if token.trim().is_empty() || token.contains(char::is_control) {
        return Err(Problem::config("the token must be one line of text")
            .with_help("make one with `openssl rand -hex 32`"));
    }
    Ok(TokenDigest::of(token.trim()))
}

fn oidc(section: &user_keys::Oidc, network: &Network) -> Result<Oidc, Problem> {
    let user_keys::Oidc {
        issuer,
        resource,
        audience,
        scopes,
        user_claim,
        roles_claim,
        jwks_url,
        key_refresh,
    } = section;
    let (issuer, resource) = (issuer.trim(), resource.trim());
    if url("issuer", issuer)?.path().contains("/.well-known/") {
        return Err(Problem::config("`issuer` is the address of a document")
            .with_help("leave out `/.well-known/` and the rest"));
    }
    let is_scope = |scope: &&String| {
        !scope.is_empty() && scope.bytes().all(|c| c.is_ascii_graphic() && !b"\"\\".contains(&c))
    };
    if let Some(scope) = scopes.iter().find(|scope| !is_scope(scope)) {
        let problem = Problem::config(format_args!("{} is not a scope", text::quoted([scope])));
        return Err(problem.with_help("give each scope its own quotes"));
    }
    // Clients differ in whether they end a URL with a slash.
    let bare = resource.trim_end_matches('/');
    Ok(Oidc {
        issuer: issuer.to_owned(),
        resource: resource.to_owned(),
        resource_url: url("resource", resource)?,
        audience: audience.clone().map_or_else(|| vec![bare.to_owned(), format!("{bare}/")], |one| vec![one]),
        scopes: scopes.clone(),
        user_claim: user_claim.clone().unwrap_or_else(|| "sub".into()),
        roles_claim: roles_claim.clone().unwrap_or_else(|| "roles".into()),
        jwks_url: jwks_url.as_deref().map(|text| url("jwks_url", text)).transpose()?,
        key_refresh: key_refresh.unwrap_or(DEFAULT_KEY_REFRESH),
        network: network.clone(),
    })
}

fn url(key: &str, text: &str) -> Result<Url, Problem> {
    let is_safe = |url: &Url| url.scheme() == "https" || (url.scheme() == "http" && is_loopback(url));
    let is_plain =
        |url: &Url| url.fragment().is_none() && url.username().is_empty() && url.password().is_none();
    Url::parse(text).ok().filter(is_safe).filter(is_plain).ok_or_else(|| {
        Problem::config(format_args!("`{key}` must be an https URL, with no password or fragment"))
            .with_help("write it in full; plain http is accepted only on loopback")
    })
}

/// The proxy, still without its token.
fn proxy(section: &user_keys::Proxy) -> Result<Proxy, Problem> {
    if section.addresses.is_none() && section.token.is_none() {
        return Err(Problem::config("any client could send the header")
            .with_help("list the proxy's `addresses`, give it a `token`, or both"));
    }
    let header = |name: &String| {
        HeaderName::try_from(name.trim()).map_err(|_| {
            Problem::config(format_args!("`{}` is not a header's name", text::without_secrets(name)))
        })
    };
    let network = |text: &String| {
        let single = || text.trim().parse::<IpAddr>().ok().map(|address| IpNet::from(address.to_canonical()));
        text.trim().parse().ok().or_else(single).ok_or_else(|| {
            Problem::config(format_args!("{} is not an IP address or a network", text::quoted([text])))
                .with_help("write one such as `127.0.0.1` or `10.0.0.0/8`")
        })
    };
    Ok(Proxy {
        user_header: header(&section.user_header)?,
        roles_header: section.roles_header.as_ref().map(header).transpose()?,
        addresses: section.addresses.as_ref().map(|all| all.iter().map(network).collect()).transpose()?,
        token: None,
    })
}
