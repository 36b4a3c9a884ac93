//! Signs tokens as an identity provider does. The benchmark uses it too.

use jsonwebtoken::jwk::Jwk;
use jsonwebtoken::{Algorithm, EncodingKey, Header};
use serde_json::Value;

pub struct SigningKey {
    pub header: Header,
    key: EncodingKey,
}

impl SigningKey {
    pub fn new(id: &str) -> SigningKey {
        let pair = rcgen::KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256).unwrap();
        let key = EncodingKey::from_ec_der(&pair.serialize_der());
        SigningKey { header: Header { kid: Some(id.to_owned()), ..Header::new(Algorithm::ES256) }, key }
    }

    /// The public key, as an entry of a key set.
    pub fn jwk(&self) -> Value {
        let mut jwk = Jwk::from_encoding_key(&self.key, Algorithm::ES256).unwrap();
        jwk.common.key_id = self.header.kid.clone();
        serde_json::to_value(jwk).unwrap()
    }

    pub fn sign(&self, claims: &Value) -> String {
        jsonwebtoken::encode(&self.header, claims, &self.key).unwrap()
    }
}
