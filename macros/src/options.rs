//! Parses the options in `#[tool(...)]`.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{Expr, LitStr, Result, Token, Type, meta::ParseNestedMeta, parse::Parser};

/// Traits that are `true` when written without a value, as in `#[tool(read_only)]`.
const FLAG_TRAITS: [&str; 10] = [
    "is_core",
    "read_only",
    "destructive",
    "idempotent",
    "no_cache",
    "sequential_only",
    "deprecated",
    "disabled",
    "skip_context_chunk",
    "persist_context",
];
/// Traits that need a value, as in `#[tool(capabilities = ["text"])]`.
const VALUE_TRAITS: [&str; 8] = [
    "capabilities",
    "prompt_instruction",
    "routing_hint",
    "anti_patterns",
    "parallel_with",
    "cache_key_args",
    "depends_on",
    "needs",
];

#[derive(Default)]
pub struct Options {
    pub name: Option<LitStr>,
    pub description: Option<LitStr>,
    pub auto: bool,
    pub output_schema: Option<Type>,
    /// Each trait's key, and its value in the syntax of `json!`.
    pub traits: Vec<(String, TokenStream)>,
}

impl Options {
    pub fn parse(tokens: TokenStream) -> Result<Options> {
        let mut options = Options::default();
        syn::meta::parser(|meta| options.entry(meta)).parse2(tokens)?;
        Ok(options)
    }

    fn entry(&mut self, meta: ParseNestedMeta) -> Result<()> {
        match meta.path.require_ident()?.to_string().as_str() {
            "name" => self.name = Some(non_empty(&meta)?),
            "description" => self.description = Some(non_empty(&meta)?),
            "auto" => self.auto = true,
            "output_schema" => self.output_schema = Some(meta.value()?.parse()?),
            "extra" => meta.parse_nested_meta(|extra| self.push_trait(&extra))?,
            key if FLAG_TRAITS.contains(&key) || VALUE_TRAITS.contains(&key) => self.push_trait(&meta)?,
            key => {
                return Err(meta.error(format!(
                    "unknown option `{key}`; expected name, description, auto (in a host), output_schema, {}, {}, \
                     or extra(x_{key} = ...) for a trait of your own",
                    FLAG_TRAITS.join(", "),
                    VALUE_TRAITS.join(", "),
                )));
            }
        }
        Ok(())
    }

    fn push_trait(&mut self, meta: &ParseNestedMeta) -> Result<()> {
        let key = meta.path.require_ident()?.to_string();
        let value = if !meta.input.peek(Token![=]) && !VALUE_TRAITS.contains(&&*key) {
            quote!(true)
        } else {
            let input = meta.value()?;
            if input.peek(syn::token::Brace) || input.peek(syn::token::Bracket) {
                // JSON that need not be a Rust expression, such as `{"hosts": ["a"]}`.
                let json: proc_macro2::TokenTree = input.parse()?;
                quote!(#json)
            } else {
                let expression: Expr = input.parse()?;
                quote!(#expression)
            }
        };
        self.traits.push((key, value));
        Ok(())
    }
}

fn non_empty(meta: &ParseNestedMeta) -> Result<LitStr> {
    let text: LitStr = meta.value()?.parse()?;
    if text.value().trim().is_empty() {
        return Err(syn::Error::new(text.span(), "a tool's name or description cannot be empty"));
    }
    Ok(text)
}
