//! How the HTTP server finds a request's user: by their token, a provider's JWT or a proxy's header.

use std::sync::{Arc, Mutex};

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use jsonwebtoken::{EncodingKey, Header, get_current_timestamp};
use reqwest::Method;
use toolcrib::mcp::{HttpOptions, Server};
use toolcrib::{Context, Value, json};

use super::issuer::SigningKey;
use super::{Host, OPEN};
use crate::mcp::client::{Http, call, status, with_meta};
use crate::mcp::harness::{Running, definition, native, until};
use crate::support::assert_has;
use crate::support::web::{Web, reply};

const RESOURCE: &str = "https://tools.example.com/team/mcp";

/// A server whose tool `me` returns its user.
struct Site {
    host: Host,
    client: Http,
    _server: Running,
}

impl Site {
    async fn new(toml: &str) -> Site {
        Site::with(toml, HttpOptions::default()).await
    }

    async fn with(toml: &str, options: HttpOptions) -> Site {
        let host = Host::new(&[], &format!("{OPEN}{toml}")).await;
        let me = |_, context: &Context| {
            let user = context.user().unwrap();
            Ok(json!({"id": user.id(), "roles": Vec::from_iter(user.roles()), "org": user.claim("org")})
                .into())
        };
        host.registry.register(native(definition("me"), me)).unwrap();
        let server =
            Running::with(Server::new(host.registry.clone()), options.configuration(&host.applied)).await;
        Site { host, client: Http::new(&server.url), _server: server }
    }

    /// The user, or the status with the challenge and the body.
    async fn me(&self, client: &Http) -> Result<Value, (u16, String)> {
        let claiming = json!({"toolcrib/user": "root", "toolcrib/metadata": {"user": "root"}});
        let response = client.post(with_meta(call(1, "me", json!({})), claiming)).send().await.unwrap();
        let (status, challenge) =
            (response.status().as_u16(), response.headers().get("www-authenticate").cloned());
        let body = response.text().await.unwrap();
        match status {
            200 => Ok(serde_json::from_str::<Value>(&body).unwrap()["result"]["structuredContent"].take()),
            _ => {
                Err((status, format!("{} {body}", challenge.as_ref().map_or("", |it| it.to_str().unwrap()))))
            }
        }
    }

    async fn bearer(&self, token: &str) -> Result<Value, (u16, String)> {
        self.me(&self.client.with_token(token)).await
    }
}

struct Provider {
    web: Web,
    /// With none, it answers 500.
    keys: Arc<Mutex<Option<Vec<Value>>>>,
}

impl Provider {
    async fn with(key: &SigningKey) -> Provider {
        let unusable = [json!({"kty": "oct", "k": "c2VjcmV0", "kid": "shared"}), json!({"kty": "new"})];
        let keys = Arc::new(Mutex::new(Some([&unusable[..], &[key.jwk()]].concat())));
        let published = keys.clone();
        let web = Web::start(move |request| {
            let origin = format!("http://{}", request.header("host").unwrap());
            let document = match (request.target.as_str(), &*published.lock().unwrap()) {
                ("/.well-known/oauth-authorization-server/realm", _) => {
                    json!({"issuer": format!("{origin}/realm"), "jwks_uri": format!("{origin}/keys")})
                }
                ("/keys", Some(keys)) => json!({"keys": keys}),
                (path, _) => return reply(if path == "/keys" { 500 } else { 404 }, &[], ""),
            };
            reply(200, &[], document.to_string())
        });
        Provider { web: web.await, keys }
    }

    fn publish(&self, keys: Option<&[&SigningKey]>) {
        *self.keys.lock().unwrap() = keys.map(|keys| keys.iter().map(|key| key.jwk()).collect());
    }

    fn section(&self, more: &str) -> String {
        format!("[auth.oidc]\nissuer = '{}'\nresource = '{RESOURCE}'\n{more}\n", self.web.url("/realm"))
    }

    /// Valid claims, with `changes` made. Null removes one.
    fn claims(&self, changes: Value) -> Value {
        let exp = get_current_timestamp() + 3600;
        let mut claims = json!({"iss": self.web.url("/realm"), "aud": RESOURCE, "sub": "ada", "exp": exp});
        let fields = claims.as_object_mut().unwrap();
        fields.extend(changes.as_object().unwrap().clone());
        fields.retain(|_, value| !value.is_null());
        claims
    }
}

#[tokio::test]
async fn a_token_names_its_user_until_it_changes_and_the_operators_opens_only_the_metrics() {
    let users = "[users.ada]\ntoken = 'adas'\nclaims.org = 7\n[users.bob]\ntoken = { from_file = 'bob.txt' }";
    let site = Site::with(
        &users.replace("{ from_file = 'bob.txt' }", "'first'"),
        HttpOptions::default().token("ops"),
    )
    .await;
    assert_eq!(site.bearer("adas").await.unwrap(), json!({"id": "ada", "roles": ["all"], "org": 7}));
    assert_eq!(site.bearer("ops").await.unwrap_err().0, 401);
    assert_eq!(site.me(&site.client).await.unwrap_err().0, 401);
    assert_eq!(status(site.client.with_token("adas").route(Method::GET, "/metrics")).await, 401);
    let operator = site.client.with_token("ops");
    assert_eq!(operator.metric(r#"refused_requests_total{reason="invalid-credentials"}"#).await, 2.0);
    assert_eq!(operator.metric(r#"refused_requests_total{reason="no-credentials"}"#).await, 1.0);

    assert_has(
        site.host.edit(&format!("{OPEN}{users}")).await.unwrap_err().message(),
        &["[users.bob]", "bob.txt"],
    );
    assert!(site.bearer("first").await.is_err() && site.bearer("adas").await.is_ok());
    site.host.scratch.write("bob.txt", "\u{feff}second\r\n");
    site.host.applied.reload().await.unwrap();
    assert_eq!(site.bearer("second").await.unwrap()["id"], "bob");
    site.host.scratch.write("bob.txt", "adas");
    assert_has(
        site.host.applied.reload().await.unwrap_err().message(),
        &["`ada`, `bob` have the same token"],
    );
    assert!(site.bearer("adas").await.is_err());
}

#[tokio::test]
async fn a_server_that_could_not_tell_users_apart_does_not_start() {
    let host = Host::new(&[], OPEN).await;
    let everywhere = ([0, 0, 0, 0], 0).into();
    let options = HttpOptions::default().configuration(&host.applied);
    assert_has(options.check(everywhere).unwrap_err().message(), &["no way to authenticate"]);
    host.edit("[users.ada]\ntoken = 'a'").await.unwrap();
    options.check(everywhere).unwrap();
    let unconfigured = Running::serving(&host.registry).await.shut_down().await.unwrap();
    assert_has(&format!("{:#}", unconfigured.unwrap_err()), &["HttpOptions::configuration"]);
}

#[tokio::test]
async fn a_client_with_no_token_is_told_where_to_get_one() {
    let provider = Provider::with(&SigningKey::new("1")).await;
    let site = Site::new(&provider.section("scopes = ['tools', 'profile']")).await;
    let (status, challenge) = site.me(&site.client.with("host", "tools.example.com")).await.unwrap_err();
    let metadata = "/.well-known/oauth-protected-resource";
    let expected = format!(
        r#"Bearer scope="tools profile", resource_metadata="https://tools.example.com{metadata}/team/mcp" "#
    );
    assert!(status == 401 && challenge.starts_with(&expected), "{challenge}");
    for path in [metadata.to_owned(), format!("{metadata}/team/mcp")] {
        let document: Value =
            site.client.route(Method::GET, &path).send().await.unwrap().json().await.unwrap();
        assert_eq!(document["resource"], RESOURCE);
        assert_eq!(document["authorization_servers"], json!([provider.web.url("/realm")]));
        assert_eq!(document["scopes_supported"], json!(["tools", "profile"]));
    }
    assert!(provider.web.take().is_empty());
}

#[tokio::test]
async fn a_token_that_is_expired_unsigned_wrongly_signed_or_for_another_server_is_refused() {
    let key = SigningKey::new("1");
    let provider = Provider::with(&key).await;
    let site = Site::new(&format!("[users.support]\ntoken = 's'\n{}", provider.section(""))).await;
    let (now, valid) = (get_current_timestamp(), provider.claims(json!({})));
    let signed = |changes: Value| key.sign(&provider.claims(changes));
    let encoded = |part: &Value| BASE64_URL_SAFE_NO_PAD.encode(part.to_string());
    let with_secret = |kid: &str, secret: &[u8]| {
        let header = Header { kid: Some(kid.into()), ..Header::default() };
        jsonwebtoken::encode(&header, &valid, &EncodingKey::from_secret(secret).unwrap()).unwrap()
    };
    let genuine = key.sign(&valid);
    let cases = [
        (signed(json!({"exp": now - 1})), "expired"),
        (signed(json!({"exp": now - 3600})), "expired"),
        (signed(json!({"exp": null})), "no valid `exp`"),
        (signed(json!({"exp": "never"})), "no valid `exp`"),
        (signed(json!({"nbf": now + 3600})), "not valid yet"),
        (
            signed(json!({"aud": "https://other.example.com/mcp"})),
            "audience is [https://other.example.com/mcp]",
        ),
        (signed(json!({"aud": []})), "audience"),
        (signed(json!({"aud": null})), "no valid `aud`"),
        (signed(json!({"iss": "https://other.example.com"})), "issuer"),
        (signed(json!({"sub": null})), "no `sub`"),
        (signed(json!({"sub": "a\nb"})), "control character"),
        (signed(json!({"sub": "support"})), "who has a token"),
        (format!("{}.{}.", encoded(&json!({"alg": "none"})), encoded(&valid)), "not a signed JWT"),
        (format!("{}.", genuine.rsplit_once('.').unwrap().0), "not signed with"),
        (
            genuine.replace(&encoded(&valid), &encoded(&provider.claims(json!({"sub": "bob"})))),
            "not signed with",
        ),
        (SigningKey::new("1").sign(&valid), "not signed with"),
        (with_secret("1", key.jwk().to_string().as_bytes()), "not signed with"),
        (with_secret("shared", b"secret"), "not signed with"),
        (signed(json!({"padding": "x".repeat(16 << 10)})), "longer than"),
        ("opaque".into(), "nor a JWT"),
    ];
    assert_eq!(site.bearer(&genuine).await.unwrap()["id"], "ada");
    for (token, cause) in cases {
        let (status, refusal) = site.bearer(&token).await.expect_err(cause);
        assert!(status == 401 && !refusal.contains(&token), "{cause}: {refusal}");
        assert_has(&refusal, &[r#"Bearer error="invalid_token""#, "resource_metadata=", cause]);
    }

    let brief = signed(json!({"exp": get_current_timestamp() + 3}));
    until(async || site.bearer(&brief).await.is_err_and(|(_, refusal)| refusal.contains("expired"))).await;
}

#[tokio::test]
async fn the_user_roles_and_scopes_come_from_the_claims_that_are_named() {
    let key = SigningKey::new("1");
    let provider = Provider::with(&key).await;
    let settings =
        "audience = 'api://tools'\nscopes = ['tools']\nuser_claim = 'email'\nroles_claim = 'realm.roles'";
    let site = Site::new(&format!(
        "[users.'a@b.test']\nroles = ['own']\n[roles.own]\n{}",
        provider.section(settings)
    ))
    .await;
    let me = async |changes: Value| {
        let mut claims =
            provider.claims(json!({"aud": ["x", "api://tools"], "email": "a@b.test", "scope": "a tools"}));
        claims.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
        site.bearer(&key.sign(&claims)).await
    };
    let user = me(json!({"realm": {"roles": ["staff", 1]}, "roles": ["ignored"], "org": 7})).await.unwrap();
    assert_eq!(user, json!({"id": "a@b.test", "roles": ["staff", "all", "own"], "org": 7}));
    assert_eq!(me(json!({"realm": {"roles": "former admin"}})).await.unwrap()["roles"][0], "former admin");
    assert!(me(json!({"scope": "a", "scp": ["tools"]})).await.is_ok());
    let (status, refusal) = me(json!({"scope": "toolshed"})).await.unwrap_err();
    assert!(status == 403 && refusal.contains(r#"error="insufficient_scope""#), "{refusal}");
    assert_has(&me(json!({"email_verified": false})).await.unwrap_err().1, &["not verified"]);
    assert_has(&me(json!({"aud": RESOURCE})).await.unwrap_err().1, &["audience"]);
}

#[tokio::test]
async fn a_new_key_works_at_once_a_withdrawn_one_stops_and_unknown_ones_share_a_fetch() {
    let (old, new) = (SigningKey::new("old"), SigningKey::new("new"));
    let provider = Provider::with(&old).await;
    let site = Site::new(&provider.section("")).await;
    let claims = provider.claims(json!({}));
    let [old_token, new_token] = [&old, &new].map(|key| key.sign(&claims));
    site.bearer(&old_token).await.unwrap();
    provider.publish(Some(&[&new]));
    site.bearer(&new_token).await.unwrap();
    provider.web.take();

    let flood = futures_util::future::join_all((0..20).map(|_| site.bearer(&old_token))).await;
    assert!(flood.into_iter().all(|outcome| outcome.unwrap_err().0 == 401));
    assert!(provider.web.take().iter().filter(|request| request.target == "/keys").count() < 10);
}

#[tokio::test]
async fn keys_are_fetched_again_in_time_and_outlast_a_provider_that_is_down() {
    let key = SigningKey::new("1");
    let provider = Provider::with(&key).await;
    let site = Site::new(&provider.section("key_refresh = '100ms'")).await;
    let token = key.sign(&provider.claims(json!({})));
    provider.publish(None);
    assert_eq!(site.bearer(&token).await.unwrap_err().0, 503);
    provider.publish(Some(&[&key]));
    site.bearer(&token).await.unwrap();

    provider.publish(None);
    provider.web.take();
    until(async || {
        site.bearer(&token).await.unwrap();
        provider.web.take().iter().any(|request| request.target == "/keys")
    })
    .await;
    site.bearer(&token).await.unwrap();
    provider.publish(Some(&[]));
    until(async || site.bearer(&token).await.is_err_and(|(status, _)| status == 401)).await;
}

#[tokio::test]
async fn a_header_names_the_user_only_from_the_trusted_proxy() {
    let proxy =
        "[users.support]\ntoken = 's'\n[auth.proxy]\nuser_header = 'X-User'\nroles_header = 'X-Groups'\n";
    let site = Site::new(&format!("{proxy}addresses = ['10.0.0.0/8', '127.0.0.1']")).await;
    let ada = site.client.with("x-user", "adå").with("x-groups", "staff, night shift");
    assert_eq!(
        site.me(&ada).await.unwrap(),
        json!({"id": "adå", "roles": ["staff", "night shift", "all"], "org": null})
    );
    assert_eq!(status(ada.post(call(1, "me", json!({}))).header("x-user", "bob")).await, 401);
    for id in ["", "support"] {
        assert_eq!(site.me(&ada.with("x-user", id)).await.unwrap_err().0, 401);
    }

    site.host.edit(&format!("{OPEN}{proxy}addresses = ['10.0.0.0/8']")).await.unwrap();
    assert_has(&site.me(&ada.with("x-forwarded-for", "10.0.0.1")).await.unwrap_err().1, &["trusted proxy"]);
    assert_eq!(site.me(&ada.with_token("s")).await.unwrap()["id"], "support");

    site.host.edit(&format!("{OPEN}{proxy}token = 'sesame'")).await.unwrap();
    assert!(
        site.me(&ada).await.is_err() && site.me(&ada.with("toolcrib-proxy-token", "guess")).await.is_err()
    );
    assert_eq!(site.me(&ada.with("toolcrib-proxy-token", "sesame")).await.unwrap()["id"], "adå");
    site.host.edit(&format!("{OPEN}{proxy}token = {{ from_file = 'missing' }}")).await.unwrap_err();
    assert!(site.me(&ada).await.is_err());
}
