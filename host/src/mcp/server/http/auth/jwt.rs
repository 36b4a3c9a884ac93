//! Verifies a provider's access token, and reads the user from its claims.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use jsonwebtoken::crypto::{CryptoProvider, rust_crypto};
use jsonwebtoken::errors::ErrorKind;
use jsonwebtoken::{Header, Validation, dangerous, decode, decode_header, get_current_timestamp};
use serde_json::{Map, Value, json};

use super::keys::{Key, Keys};
use super::rejection::Rejection;
use super::settings::{Oidc, TokenDigest};
use crate::tool::user::find_claim;
use crate::tool::{User, lock, text};

/// The maximum length of a token, in bytes.
const MAX_TOKEN: usize = 16 << 10;
/// How many seconds the provider's clock may be ahead of this one. A token's expiry gets no such allowance.
const CLOCK_SKEW: u64 = 60;
/// The maximum total length of the tokens whose users are remembered. At that, all are forgotten.
const MAX_REMEMBERED: usize = 8 << 20;

pub struct Verifier(Arc<Keys<Mutex<Verified>>>);

/// Checking a signature takes longer than a call, so each token's is checked once for each fetch of the keys.
#[derive(Default)]
struct Verified {
    /// Each token's user, and its expiry.
    users: HashMap<TokenDigest, (User, u64)>,
    bytes: usize,
}

type Claims = Map<String, Value>;

impl Verifier {
    pub fn new(oidc: Oidc) -> Verifier {
        // The library panics if an embedder has turned on both of its backends, and chosen neither.
        if CryptoProvider::try_get_default().is_none() {
            let _ = rust_crypto::DEFAULT_PROVIDER.install_default();
        }
        Verifier(Arc::new(Keys::new(oidc)))
    }

    pub async fn user(&self, token: &str, digest: TokenDigest) -> Result<User, Rejection> {
        if token.len() > MAX_TOKEN {
            return Err(Rejection::invalid("the token is longer than 16 KiB"));
        }
        if token.bytes().filter(|byte| *byte == b'.').count() != 2 {
            return Err(Rejection::invalid("the token is neither a user's own nor a JWT"));
        }
        let set = self.0.current().await.ok_or(Rejection::NoKeys)?;
        let remembered = lock(&set.derived).users.get(&digest).cloned();
        let (user, expiry) = match remembered {
            Some(remembered) => remembered,
            None => {
                let header =
                    decode_header(token).map_err(|_| Rejection::invalid("the token is not a signed JWT"))?;
                let claims = match self.claims(token, &header, &set.keys) {
                    Some(claims) => claims,
                    None => self.claims_by_new_keys(token, &header).await,
                };
                let verified = self.read(claims?)?;
                lock(&set.derived).remember(digest, token.len(), verified.clone());
                verified
            }
        };
        if expiry <= get_current_timestamp() { Err(Rejection::invalid(EXPIRED)) } else { Ok(user) }
    }

    async fn claims_by_new_keys(&self, token: &str, header: &Header) -> Result<Claims, Rejection> {
        let set = self.0.fetched_anew().await.filter(|_| !self.0.is_failing()).ok_or(Rejection::NoKeys)?;
        self.claims(token, header, &set.keys).unwrap_or(Err(Rejection::invalid(NOT_THE_ISSUERS)))
    }

    /// It is `None` if the token may have been signed by a key that is not among these.
    fn claims(&self, token: &str, header: &Header, keys: &[Key]) -> Option<Result<Claims, Rejection>> {
        let mut validation = Validation::new(header.alg);
        validation.set_issuer(&[&self.0.oidc.issuer]);
        validation.set_audience(&self.0.oidc.audience);
        validation.set_required_spec_claims(&["exp", "iss", "aud"]);
        (validation.validate_nbf, validation.leeway) = (true, CLOCK_SKEW);

        let mut is_known = false;
        for Key { algorithm, key, .. } in
            keys.iter().filter(|key| header.kid.is_none() || key.id == header.kid)
        {
            is_known = header.kid.is_some();
            if key.family() != header.alg.family()
                || algorithm.as_ref().is_some_and(|it| json!(header.alg) != *it)
            {
                continue;
            }
            let cause = match decode(token, key, &validation).map_err(|error| error.into_kind()) {
                Ok(data) => return Some(Ok(data.claims)),
                Err(ErrorKind::ExpiredSignature) => EXPIRED.into(),
                Err(ErrorKind::ImmatureSignature) => "the token is not valid yet".into(),
                Err(ErrorKind::InvalidIssuer) => mismatch(token, "issuer", "iss", &self.0.oidc.issuer),
                Err(ErrorKind::InvalidAudience) => {
                    mismatch(token, "audience", "aud", &self.0.oidc.audience[0])
                }
                // The library names only the claims that were asked for above.
                Err(ErrorKind::MissingRequiredClaim(claim) | ErrorKind::InvalidClaimFormat(claim)) => {
                    format!("the token has no valid `{claim}`")
                }
                Err(_) => continue,
            };
            return Some(Err(Rejection::invalid(cause)));
        }
        is_known.then(|| Err(Rejection::invalid(NOT_THE_ISSUERS)))
    }

    fn read(&self, claims: Claims) -> Result<(User, u64), Rejection> {
        let Oidc { scopes, user_claim, roles_claim, .. } = &self.0.oidc;
        let granted = [names(&claims, "scope"), names(&claims, "scp")].concat();
        if !scopes.iter().all(|scope| granted.contains(&scope.as_str())) {
            return Err(Rejection::InsufficientScope);
        }
        let id = match find_claim(&claims, user_claim) {
            Some(Value::String(id)) => id.clone(),
            Some(Value::Number(id)) if !id.is_f64() => id.to_string(),
            _ => return Err(Rejection::invalid(format!("the token has no `{user_claim}` to name its user"))),
        };
        // Many providers let anyone sign up under any address.
        if user_claim == "email" && claims.get("email_verified").is_some_and(|it| *it != true && it != "true")
        {
            return Err(Rejection::invalid("the token's email address is not verified"));
        }
        let user = User::new(id).with_roles(names(&claims, roles_claim));
        let expiry = claims.get("exp").and_then(Value::as_f64).unwrap_or_default() as u64;
        Ok((claims.into_iter().fold(user, |user, (name, value)| user.with_claim(name, value)), expiry))
    }
}

/// The user of a token, if `key` is the provider's only one.
#[cfg(feature = "_fuzzing")]
pub fn user_for_fuzzing(oidc: Oidc, key: jsonwebtoken::DecodingKey, token: &str) -> Option<(User, u64)> {
    let (verifier, key) = (Verifier::new(oidc), Key { id: Some("1".into()), algorithm: None, key });
    let claims = verifier.claims(token, &decode_header(token).ok()?, &[key])?;
    // Answering is part of the target, because a refusal quotes the token's claims in a header.
    let answer = |rejection: &Rejection| drop(rejection.response(Some(&verifier.0.oidc)));
    claims.and_then(|claims| verifier.read(claims)).inspect_err(answer).ok()
}

const EXPIRED: &str = "the token has expired";
const NOT_THE_ISSUERS: &str = "the token was not signed with one of the issuer's keys";

/// For a token whose signature has been verified, which makes it safe to read without doing so again.
fn mismatch(token: &str, what: &str, claim: &str, expected: &str) -> String {
    let claims: Claims = dangerous::insecure_decode_claims(token).unwrap_or_default();
    format!(
        "the token's {what} is [{}], and not {expected}",
        text::one_line(&names(&claims, claim).join(", "), 300)
    )
}

/// The names in a claim. Only scopes are split at spaces: the role "former admin" must not become "admin".
fn names<'a>(claims: &'a Claims, path: &str) -> Vec<&'a str> {
    match find_claim(claims, path) {
        Some(Value::String(scopes)) if matches!(path, "scope" | "scp") => scopes.split_whitespace().collect(),
        Some(Value::String(name)) => vec![name],
        Some(Value::Array(names)) => names.iter().filter_map(Value::as_str).collect(),
        _ => Vec::new(),
    }
}

impl Verified {
    fn remember(&mut self, token: TokenDigest, length: usize, verified: (User, u64)) {
        if self.bytes + length > MAX_REMEMBERED {
            *self = Verified::default();
        }
        self.bytes += length;
        self.users.insert(token, verified);
    }
}
