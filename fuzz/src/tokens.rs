//! The target for an identity provider's access tokens.

use base64::prelude::{BASE64_URL_SAFE_NO_PAD as BASE64, Engine};
use jsonwebtoken::{Algorithm, DecodingKey, EncodingKey, crypto};
use serde_json::Value;
use toolcrib::fuzzing as private;

const URL: &str = "https://a.test";
/// A provider's keys are never symmetric. This one is, because signing with it is far quicker.
const SECRET: &[u8; 32] = &[7; 32];

/// Two lines: a JWT's header and its claims. The host's verdict agrees with a plain reading of those.
pub fn tokens(input: &[u8]) -> Option<()> {
    let read = |token: &str| private::read_token(URL, DecodingKey::from_secret(SECRET).unwrap(), token);
    let (header, claims) = str::from_utf8(input).ok()?.split_once('\n')?;
    let message = format!("{}.{}", BASE64.encode(header), BASE64.encode(claims));
    let signed = |secret| {
        let signature =
            crypto::sign(message.as_bytes(), &EncodingKey::from_secret(secret).unwrap(), Algorithm::HS256);
        format!("{message}.{}", signature.unwrap())
    };
    assert!(read(&format!("{message}.")).is_none() && read(&signed(&[8; 32])).is_none(), "a forgery passed");

    let (user, expiry) = read(&signed(SECRET))?;
    let claims: Value = serde_json::from_str(claims).unwrap();
    for claim in [&claims["iss"], &claims["aud"]] {
        assert!(
            claim == URL || claim.as_array().is_some_and(|all| all.contains(&URL.into())),
            "{claim} passed"
        );
    }
    assert_eq!(user.id(), claims["sub"].as_str().map_or_else(|| claims["sub"].to_string(), str::to_owned));
    assert!(expiry as f64 <= claims["exp"].as_f64().unwrap(), "it is kept until {expiry}");
    Some(())
}
