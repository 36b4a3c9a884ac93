//! Turns a function's parameters into a struct, from which serde parses the arguments and schemars
//! generates the schema.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::{
    Attribute, Error, Expr, ExprLit, FnArg, GenericArgument, GenericParam, Lit, Meta, MetaList, Pat, PatType,
    PathArguments, Result, Signature, Token, Type, ext::IdentExt, punctuated::Punctuated,
};

use crate::docs::Docs;

/// Attributes that mean something on a tool's parameter and that rustc would reject there.
const PARAMETER_ATTRIBUTES: [&str; 5] = ["doc", "default", "hidden", "serde", "schemars"];

#[derive(Default)]
pub struct Parameters {
    /// The fields of the generated `__Arguments` struct.
    pub fields: Vec<TokenStream>,
    /// A function for each `#[default]`, since serde takes a default only as a function's path.
    pub default_functions: Vec<TokenStream>,
    /// The expression to pass for each parameter, in terms of `__arguments` and `__context`.
    pub call_arguments: Vec<TokenStream>,
    /// The names that the `#[hidden]` parameters have in the schema.
    pub hidden: Vec<String>,
    pub uses_context: bool,
    /// The parameters' names in Rust, against which the doc comment's list is checked.
    names: Vec<String>,
}

impl Parameters {
    pub fn of(signature: &Signature, docs: &Docs) -> Result<Parameters> {
        let generics = &signature.generics;
        if generics.params.iter().any(|p| !matches!(p, GenericParam::Lifetime(_))) {
            return Err(Error::new_spanned(
                generics,
                "a tool cannot be generic: its schema is generated from concrete parameter types",
            ));
        }
        let mut parameters = Parameters::default();
        for input in &signature.inputs {
            if let FnArg::Typed(parameter) = input {
                parameters.push(parameter, docs)?;
            }
        }
        match docs.arguments.iter().find(|(name, _)| !parameters.names.contains(name)) {
            Some((name, _)) => Err(Error::new_spanned(
                &signature.ident,
                format!("the doc comment describes `{name}`, which is not a parameter"),
            )),
            None => Ok(parameters),
        }
    }

    fn push(&mut self, parameter: &PatType, docs: &Docs) -> Result<()> {
        let field = match &*parameter.pat {
            Pat::Ident(pattern) => Some(&pattern.ident),
            _ => None,
        };
        if let Some(field) = field {
            self.names.push(field.unraw().to_string());
        }
        let ty = ungrouped(&parameter.ty);
        if is_context(ty) {
            self.uses_context = true;
            self.call_arguments.push(quote!(&__context));
            return Ok(());
        }
        let field = field.ok_or_else(|| {
            Error::new_spanned(
                &parameter.pat,
                "a tool's parameter must be a name, not a pattern, because the model sees the name",
            )
        })?;
        let name = field.unraw().to_string();
        let (owned, call_argument) = owned_form(ty, quote!(__arguments.#field));

        let mut attributes = Vec::new();
        let listed = docs.arguments.iter().find(|(listed, _)| *listed == name);
        let description = listed.map_or(Docs::of(&parameter.attrs).description, |(_, text)| text.clone());
        if !description.is_empty() {
            attributes.push(quote!(#[schemars(description = #description)]));
        }
        for attribute in &parameter.attrs {
            let path = attribute.path();
            if path.is_ident("hidden") {
                self.hidden.push(renamed(&parameter.attrs).unwrap_or_else(|| name.clone()));
            } else if path.is_ident("default") {
                let function = format_ident!("__default_{name}");
                let function_name = function.to_string();
                let value = default_value(attribute)?;
                self.default_functions.push(quote!(fn #function() -> #owned { #value }));
                attributes.push(quote!(#[serde(default = #function_name)]));
            } else if path.is_ident("serde") || path.is_ident("schemars") {
                attributes.push(quote!(#attribute));
            }
        }
        self.fields.push(quote!(#(#attributes)* #field: #owned));
        self.call_arguments.push(call_argument);
        Ok(())
    }
}

pub fn strip_parameter_attributes(signature: &mut Signature) {
    for input in &mut signature.inputs {
        if let FnArg::Typed(parameter) = input {
            parameter.attrs.retain(|a| !PARAMETER_ATTRIBUTES.iter().any(|name| a.path().is_ident(name)));
        }
    }
}

/// The name that `#[serde(rename ...)]` or `#[schemars(rename ...)]` gives an argument in the schema.
fn renamed(attributes: &[Attribute]) -> Option<String> {
    let setting = |list: &MetaList, key: &str| {
        let settings = list.parse_args_with(Punctuated::<Meta, Token![,]>::parse_terminated).ok()?;
        settings.into_iter().find(|setting| setting.path().is_ident(key))
    };
    let rename = ["schemars", "serde"].into_iter().find_map(|library| {
        let mut matching = attributes.iter().filter(|attribute| attribute.path().is_ident(library));
        matching.find_map(|attribute| setting(attribute.meta.require_list().ok()?, "rename"))
    })?;
    let rename = if let Meta::List(sides) = &rename { setting(sides, "deserialize")? } else { rename };
    match &rename.require_name_value().ok()?.value {
        Expr::Lit(ExprLit { lit: Lit::Str(name), .. }) => Some(name.value()),
        _ => None,
    }
}

/// Removes the invisible group that wraps a type which came through `macro_rules!`.
fn ungrouped(ty: &Type) -> &Type {
    match ty {
        Type::Group(group) => ungrouped(&group.elem),
        _ => ty,
    }
}

fn default_value(attribute: &Attribute) -> Result<TokenStream> {
    let value = match &attribute.meta {
        Meta::Path(_) => return Ok(quote!(::core::default::Default::default())),
        Meta::List(_) => attribute.parse_args()?,
        Meta::NameValue(pair) => pair.value.clone(),
    };
    Ok(match value {
        Expr::Lit(ExprLit { lit: Lit::Str(text), .. }) => quote!(::core::convert::Into::into(#text)),
        other => quote!(#other),
    })
}

fn is_context(ty: &Type) -> bool {
    matches!(ty, Type::Reference(reference) if is_named(&reference.elem, "Context"))
}

fn is_named(ty: &Type, name: &str) -> bool {
    matches!(ungrouped(ty), Type::Path(path) if path.path.segments.last().is_some_and(|last| last.ident == name))
}

/// Returns the owned type to deserialize a parameter into, such as `String` for `&str`, and the
/// expression that passes `field`, which has that type, to the function.
fn owned_form(ty: &Type, field: TokenStream) -> (TokenStream, TokenStream) {
    let to_owned_type = |borrowed: &Type| match borrowed {
        Type::Slice(_) => quote!(<#borrowed as ::std::borrow::ToOwned>::Owned),
        _ if is_named(borrowed, "str") || is_named(borrowed, "Path") => {
            quote!(<#borrowed as ::std::borrow::ToOwned>::Owned)
        }
        _ => quote!(#borrowed),
    };
    match (ty, option_of(ty)) {
        (Type::Reference(reference), _) => (to_owned_type(&reference.elem), quote!(&#field)),
        (_, Some(Type::Reference(reference))) => {
            let owned = to_owned_type(&reference.elem);
            (
                quote!(::core::option::Option<#owned>),
                quote!(#field.as_ref().map(::core::borrow::Borrow::borrow)),
            )
        }
        _ => (quote!(#ty), field),
    }
}

fn option_of(ty: &Type) -> Option<&Type> {
    let Type::Path(path) = ty else { return None };
    let last = path.path.segments.last().filter(|last| last.ident == "Option")?;
    let PathArguments::AngleBracketed(arguments) = &last.arguments else { return None };
    match arguments.args.first()? {
        GenericArgument::Type(inner) => Some(ungrouped(inner)),
        _ => None,
    }
}
