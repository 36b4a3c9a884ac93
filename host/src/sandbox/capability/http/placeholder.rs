//! Finds where a request has the placeholder that an MCP server was given for a secret. That tells the
//! operator how to configure the secret, without reading the server's source.

use base64::prelude::{BASE64_STANDARD, Engine};
use http::HeaderMap;
use url::Url;

use crate::sandbox::need::Need;

/// The builder has the same, for the placeholders that it stores in a plugin.
const PREFIX: &str = "toolcrib-placeholder-for-";
const BASIC: &str = "Basic ";

pub fn placeholder_for(variable: &str) -> String {
    format!("{PREFIX}{variable}")
}

/// Returns a secret for each header and query parameter that has a placeholder in it.
pub(super) fn missing_secrets(url: &Url, headers: &HeaderMap) -> Vec<Need> {
    let secret =
        |header: Option<&str>, query: Option<&str>, (prefix, variable): (&str, String)| Need::Secret {
            from_env: Some(variable),
            host: Some(url.origin().ascii_serialization()),
            header: header.map(str::to_owned),
            query: query.map(str::to_owned),
            prefix: (!prefix.is_empty()).then(|| prefix.to_owned()),
        };
    let in_headers = headers.iter().filter_map(|(name, value)| {
        let value = value.to_str().ok()?;
        Some(secret(Some(name.as_str()), None, split(value).or_else(|| split_basic(value))?))
    });
    let in_query =
        url.query_pairs().filter_map(|(name, value)| Some(secret(None, Some(&name), split(&value)?)));
    in_headers.chain(in_query).collect()
}

/// Returns the variable whose placeholder is in the path or the body, where the host adds no secret.
pub(super) fn out_of_reach(url: &Url, body: &[u8]) -> Option<String> {
    [url.path().as_bytes(), body].into_iter().find_map(|text| {
        Some(variable(&text[memchr::memmem::find(text, PREFIX.as_bytes())? + PREFIX.len()..]))
    })
}

/// Returns the text before the placeholder, and its variable.
fn split(value: &str) -> Option<(&str, String)> {
    let (before, after) = value.split_once(PREFIX)?;
    Some((before, variable(after.as_bytes())))
}

/// The host cannot encode a secret together with a user's name, so it needs a variable that has both.
fn split_basic(value: &str) -> Option<(&str, String)> {
    let decoded = String::from_utf8(BASE64_STANDARD.decode(value.strip_prefix(BASIC)?).ok()?).ok()?;
    Some((BASIC, format!("BASE64_OF_USER_AND_{}", split(&decoded)?.1)))
}

fn variable(text: &[u8]) -> String {
    let name = text.iter().take_while(|byte| byte.is_ascii_alphanumeric() || **byte == b'_').take(128);
    name.map(|byte| char::from(*byte)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn lines(query: &str, header: &str) -> String {
        let url = Url::parse(&format!("https://api.test/?{query}")).unwrap();
        let headers = HeaderMap::from_iter([(http::header::AUTHORIZATION, header.parse().unwrap())]);
        Need::section("a", &missing_secrets(&url, &headers))
    }

    #[test]
    fn a_placeholder_gives_the_secret_that_would_replace_it() {
        let (key, start) = (
            placeholder_for("KEY"),
            r#"[plugins.a]
secrets = [{ from_env = "KEY", "#,
        );
        assert_eq!(lines("a=b", "Bearer other"), "[plugins.a]");
        let header = r#"header = "authorization", host = "https://api.test", prefix = "Bearer " }]"#;
        assert_eq!(lines("", &format!("Bearer {key}")), format!("{start}{header}"));
        assert_eq!(
            lines(&format!("k={key}"), ""),
            format!(r#"{start}host = "https://api.test", query = "k" }}]"#)
        );
        let basic = lines("", &format!("Basic {}", BASE64_STANDARD.encode(format!("ada:{key}"))));
        assert!(basic.contains(r#""BASE64_OF_USER_AND_KEY""#) && basic.contains(r#""Basic ""#), "{basic}");
    }

    #[test]
    fn a_placeholder_in_the_path_or_the_body_is_out_of_reach() {
        let (key, url) = (placeholder_for("KEY"), Url::parse("https://api.test/").unwrap());
        assert_eq!(out_of_reach(&url.join(&format!("bot{key}/send")).unwrap(), b"").unwrap(), "KEY");
        assert_eq!(out_of_reach(&url, format!(r#"{{"key": "{key}"}}"#).as_bytes()).unwrap(), "KEY");
        assert_eq!(out_of_reach(&url, b"{}"), None);
    }
}
