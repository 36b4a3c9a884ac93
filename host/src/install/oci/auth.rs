//! Answers a registry's 401, with a password or with a token from the service that it names.

use base64::prelude::{BASE64_STANDARD, Engine};
use docker_credential::DockerCredential::{self, IdentityToken, UsernamePassword};
use http::header::{AUTHORIZATION, CONTENT_TYPE, WWW_AUTHENTICATE};
use http::{HeaderMap, HeaderValue, Method, StatusCode};
use serde_json::Value;
use url::{Url, form_urlencoded};

use crate::install::transport::{Request, Route, failure, read_all, status_problem};
use crate::tool::Problem;

const MAX_TOKEN_RESPONSE: usize = 1 << 20;

/// Returns an `Authorization` header for `scope`, or `None` if these credentials cannot get one.
pub(super) async fn answer(
    challenges: &HeaderMap,
    credentials: Option<&DockerCredential>,
    scope: &str,
    route: &Route<'_>,
) -> Result<Option<HeaderValue>, Problem> {
    let headers = challenges.get_all(WWW_AUTHENTICATE).iter().filter_map(|header| header.to_str().ok());
    let challenges =
        Vec::from_iter(headers.filter_map(|header| http_auth::parse_challenges(header).ok()).flatten());
    let offered = |scheme| challenges.iter().find(|challenge| challenge.scheme.eq_ignore_ascii_case(scheme));
    let Some(bearer) = offered("bearer") else {
        return Ok(offered("basic").and(credentials).and_then(basic));
    };

    let parameter = |name| {
        bearer
            .params
            .iter()
            .find(|(key, _)| key.eq_ignore_ascii_case(name))
            .map(|(_, value)| value.to_unescaped())
    };
    let realm = parameter("realm").and_then(|realm| Url::parse(&realm).ok());
    let realm =
        realm.ok_or_else(|| failure("the registry asks for a token, but gives no address for one"))?;
    let mut fields = vec![("scope", scope.to_owned())];
    fields.extend(parameter("service").map(|service| ("service", service)));
    let mut response = route.send(&token_request(realm, fields, credentials)).await?;
    match response.status() {
        StatusCode::OK => {}
        // OAuth refuses a refresh token with 400.
        StatusCode::BAD_REQUEST | StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN => return Ok(None),
        _ => return Err(status_problem(&response, "")),
    }
    let body = read_all(&mut response, MAX_TOKEN_RESPONSE, "the token service's answer").await?;
    let body: Value = serde_json::from_slice(&body).unwrap_or_default();
    let token =
        ["token", "access_token"].iter().find_map(|key| body[key].as_str().filter(|it| !it.is_empty()));
    let header = token.and_then(|token| secret_header(format!("Bearer {token}")));
    header.map(Some).ok_or_else(|| failure("the registry's token service gave no token"))
}

fn token_request(
    mut realm: Url,
    mut fields: Vec<(&str, String)>,
    credentials: Option<&DockerCredential>,
) -> Request {
    let Some(IdentityToken(token)) = credentials else {
        realm.query_pairs_mut().extend_pairs(fields);
        let mut request = Request::new(Method::GET, realm);
        request.headers.extend(credentials.and_then(basic).map(|header| (AUTHORIZATION, header)));
        return request;
    };
    let grant = [("grant_type", "refresh_token"), ("refresh_token", token), ("client_id", "toolcrib")];
    fields.extend(grant.map(|(name, value)| (name, value.to_owned())));
    let form = form_urlencoded::Serializer::new(String::new()).extend_pairs(fields).finish();
    Request { body: form.into(), ..Request::new(Method::POST, realm) }
        .with(CONTENT_TYPE, "application/x-www-form-urlencoded")
}

pub(super) fn basic(credentials: &DockerCredential) -> Option<HeaderValue> {
    let UsernamePassword(user, password) = credentials else { return None };
    secret_header(format!("Basic {}", BASE64_STANDARD.encode(format!("{user}:{password}"))))
}

fn secret_header(value: String) -> Option<HeaderValue> {
    let mut header = HeaderValue::try_from(value).ok()?;
    header.set_sensitive(true);
    Some(header)
}
