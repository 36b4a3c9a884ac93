//! Changing the case of a text. It shows an enum as an argument.

use heck::{ToKebabCase, ToLowerCamelCase, ToShoutySnakeCase, ToSnakeCase, ToUpperCamelCase};
use schemars::JsonSchema;
use serde::Deserialize;
use toolcrib_sdk::tool;

use crate::layout;

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Case {
    Upper,
    Lower,
    Title,
    Snake,
    Kebab,
    Camel,
    Pascal,
    Constant,
}

/// Changes the case of a text, or turns each of its lines into an identifier or a slug.
///
/// # Arguments
/// * `text` - The text to change.
/// * `case` - `upper`, `lower` and `title` keep punctuation. The others give snake_case,
///   kebab-case, camelCase, PascalCase and CONSTANT_CASE.
#[tool(read_only, idempotent, capabilities = ["text"])]
fn change_case(text: &str, case: Case) -> String {
    let convert: fn(&str) -> String = match case {
        Case::Upper => return text.to_uppercase(),
        Case::Lower => return text.to_lowercase(),
        Case::Title => return text.split_inclusive(char::is_whitespace).map(capitalise).collect(),
        Case::Snake => str::to_snake_case,
        Case::Kebab => str::to_kebab_case,
        Case::Camel => str::to_lower_camel_case,
        Case::Pascal => str::to_upper_camel_case,
        Case::Constant => str::to_shouty_snake_case,
    };
    let lines: Vec<String> =
        layout::lines(layout::split_bom(text).1).map(|(line, _)| convert(line)).collect();
    layout::with_lines(text, &lines)
}

/// Puts the first letter or digit of `word` in upper case, and what follows it in lower case.
fn capitalise(word: &str) -> String {
    match word.char_indices().find(|(_, c)| c.is_alphanumeric()) {
        Some((index, first)) => {
            format!(
                "{}{}{}",
                &word[..index],
                first.to_uppercase(),
                word[index + first.len_utf8()..].to_lowercase()
            )
        }
        None => word.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn prose_keeps_its_punctuation() {
        assert_eq!(change_case("\"it's ÉTÉ\",  3rd\nday", Case::Title), "\"It's Été\",  3rd\nDay");
        assert_eq!(change_case("straße!", Case::Upper), "STRASSE!");
        assert_eq!(change_case("A-B", Case::Lower), "a-b");
    }

    #[test]
    fn each_line_becomes_one_identifier() {
        for (case, expected) in [
            (Case::Snake, "parse_http_header\nmax_size"),
            (Case::Kebab, "parse-http-header\nmax-size"),
            (Case::Camel, "parseHttpHeader\nmaxSize"),
            (Case::Pascal, "ParseHttpHeader\nMaxSize"),
            (Case::Constant, "PARSE_HTTP_HEADER\nMAX_SIZE"),
        ] {
            assert_eq!(change_case("parseHTTPHeader\nMax size!", case), expected);
        }
    }

    #[test]
    fn line_endings_and_a_byte_order_mark_stay() {
        assert_eq!(change_case("\u{feff}A b\r\nC d\r\n", Case::Snake), "\u{feff}a_b\r\nc_d\r\n");
    }
}
