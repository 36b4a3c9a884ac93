//! Decides whether a setting may be a secret. In doubt it is one, which costs the user only a variable.

use std::sync::LazyLock;

use regex::Regex;

/// A secret's name contains one of these.
const PARTS: [&str; 12] = [
    "AUTH",
    "BEARER",
    "COOKIE",
    "CREDENTIAL",
    "KEY",
    "PASS",
    "PRIVATE",
    "SECRET",
    "SESSION",
    "SIGNATURE",
    "TOKEN",
    "WEBHOOK",
];
/// Or it has one of these as a word. They are too short to look for inside other words.
const WORDS: [&str; 8] = ["CREDS", "DSN", "JWT", "PAT", "PIN", "PW", "PWD", "SIG"];

pub(super) fn pattern(regex: &str) -> Regex {
    Regex::new(regex).expect("the pattern is valid")
}

/// `name` is a variable's, a flag's or a header's.
pub(super) fn is_secret_name(name: &str) -> bool {
    let name = name.to_ascii_uppercase();
    let words =
        Vec::from_iter(name.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()));
    // `KEY_FILE`, `AUTH_MODE` and `MAX_TOKENS` are settings.
    !matches!(
        words[..],
        ["MAX" | "MIN", ..] | [.., "FILE" | "PATH" | "DIR" | "MODE" | "TYPE" | "METHOD" | "TIMEOUT" | "TTL"]
    ) && (PARTS.iter().any(|part| name.contains(part)) || words.iter().any(|word| WORDS.contains(word)))
}

/// The name to judge an argument by, when `flag` comes before it. Short flags say too little by themselves.
pub(super) fn name_after<'a>(flag: &'a str, argument: &str) -> &'a str {
    // Docker has `-p 80:80` and `-u 1000:1000`.
    let is_numeric = argument.chars().all(|c| c.is_ascii_digit() || ".:".contains(c));
    match flag {
        "-k" => "key",
        "-p" if !is_numeric => "password",
        "-u" | "--user" if !is_numeric && argument.contains(':') && !argument.contains("://") => {
            "credentials"
        }
        _ => flag,
    }
}

/// `name` is empty if the value has none.
pub(super) fn is_secret(name: &str, value: &str) -> bool {
    static SWITCH: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?i)^(|0|1|true|false|yes|no|on|off|none)$"));
    static PATH: LazyLock<Regex> = LazyLock::new(|| pattern(r"^(~?/|\.\.?[/\\]|[A-Za-z]:[/\\]|\\\\)"));
    // A URL's password, a scheme of the Authorization header, or a key in PEM.
    static CREDENTIAL: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"(?i)://[^/\s]*:\S*@|\b(bearer|basic)\s+\S|-----BEGIN"));
    // A name with a value, as in a query, a connection string or JSON.
    static FIELD: LazyLock<Regex> =
        LazyLock::new(|| pattern(r#"(?:^|[^\w./-])([A-Za-z][\w-]*)\\?["']?\s*[=:]"#));
    if SWITCH.is_match(value) {
        return false;
    }
    let is_path = PATH.is_match(value);
    if is_secret_name(name) {
        // Base64 can start with a slash.
        return !(is_path && crate::tool::units::expand_home(value.as_ref()).exists());
    }
    CREDENTIAL.is_match(value)
        || FIELD.captures_iter(value).any(|field| is_secret_name(&field[1]))
        || (!is_path && looks_random(value.split("@sha256:").next().unwrap_or(value)))
}

/// Names such as `context7` and `s3-eu-west-1` have only short pieces with digits in them.
fn looks_random(value: &str) -> bool {
    let has = |text: &str, kind: fn(&u8) -> bool| text.as_bytes().iter().any(kind);
    let mut pieces = value.split(|c: char| !c.is_ascii_alphanumeric());
    let mut words = value.split(|c: char| !c.is_ascii_alphanumeric() && !"-_+".contains(c));
    pieces.any(|piece| {
        (piece.len() >= 12 && has(piece, u8::is_ascii_digit))
            || (piece.len() >= 20 && has(piece, u8::is_ascii_uppercase))
    }) || words.any(|word| {
        word.len() >= 20
            && [u8::is_ascii_digit, u8::is_ascii_uppercase, u8::is_ascii_lowercase]
                .iter()
                .all(|kind| has(word, *kind))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_is_known_by_its_name_or_its_form() {
        for (name, value) in [
            ("apiKey", "abc"),
            ("DB_PW", "hunter"),
            ("X-Auth", "1234"),
            ("AWS_SECRET", "/not/a/file+x"),
            ("", "postgres://ada:p/w@db/app"),
            ("URL", "https://a.test/mcp?api_key=abc"),
            ("URL", "https://a.test/s/123e4567-e89b-12d3-a456-426614174000/mcp"),
            ("HEADERS", r#"{"Authorization": "x"}"#),
            ("CONNECTION", "Server=db;Password=x"),
            ("X", "ghp_a1b2c3d4e5f6a7b8"),
            ("X", "AKIAIOSFODNNEXAMPLEX"),
            ("X", "Ab1-cd_Ef2-gh_Ij3-kl_Mn4"),
        ] {
            assert!(is_secret(name, value), "{name}={value}");
        }
    }

    #[test]
    fn ordinary_settings_are_not_secrets() {
        for (name, value) in [
            ("USE_AUTH", "false"),
            ("KEY_FILE", "keys/a.json"),
            ("CREDENTIALS", "/"),
            ("COMPAT", "old"),
            ("--max-tokens", "4096"),
            ("AUTH_MODE", "basic"),
            ("", "@modelcontextprotocol/server-memory"),
            ("", "@upstash/context7-mcp@1.0.14"),
            ("", "https://auth.a.test:8443/mcp?team=docs"),
            ("", "postgres://ada@db/app"),
            ("", r"C:\Users\ada19851985ab\Documents"),
            ("", "a.test/mcp@sha256:0123456789abcdef0123456789abcdef"),
        ] {
            assert!(!is_secret(name, value), "{name}={value}");
        }
    }
}
