//! Generates the code that registers a `#[tool]` function or `impl` block. The generated code relies on
//! the `__private` module of `toolcrib` or `toolcrib_sdk`, which it imports as `__rt`.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::{Attribute, Error, ImplItem, Item, ItemFn, ItemImpl, Meta, Result, Signature, Type, ext::IdentExt};

use crate::docs::Docs;
use crate::options::Options;
use crate::signature::{Parameters, strip_parameter_attributes};

/// Whether the tool is native to a program that embeds the host, or part of a plugin (a guest).
#[derive(Clone, Copy, PartialEq)]
pub enum Side {
    Host,
    Guest,
}

impl Side {
    fn runtime(self) -> &'static str {
        match self {
            Side::Host => "::toolcrib::__private",
            Side::Guest => "::toolcrib_sdk::__private",
        }
    }
}

/// Expands `#[tool(options)]` on the item in `tokens`.
pub fn item(side: Side, options: TokenStream, tokens: TokenStream) -> TokenStream {
    let mut item: Item = match syn::parse2(tokens) {
        Ok(item) => item,
        Err(error) => return error.into_compile_error(),
    };
    let generated = Options::parse(options).and_then(|options| match &item {
        Item::Fn(function) => free_function(side, function, &options),
        Item::Impl(block) if side == Side::Host => methods(block, &options),
        other => Err(Error::new_spanned(
            other,
            "#[tool] applies only to a function or, in a program that embeds the host, to an impl block",
        )),
    });
    // The item is kept even after an error, so that one mistake gives one message.
    strip_tool_attributes(&mut item);
    let generated = generated.unwrap_or_else(Error::into_compile_error);
    let runtime: TokenStream = side.runtime().parse().expect("a valid path");
    quote! {
        #item
        // `inventory` names platforms that older compilers do not know.
        #[allow(unexpected_cfgs)]
        const _: () = {
            #[allow(unused_imports)]
            use #runtime::{self as __rt, AnyError as _, AnyValue as _, NotResult as _};
            #generated
        };
    }
}

fn strip_tool_attributes(item: &mut Item) {
    match item {
        Item::Fn(function) => strip_parameter_attributes(&mut function.sig),
        Item::Impl(block) => {
            for member in &mut block.items {
                if let ImplItem::Fn(method) = member {
                    method.attrs.retain(|attribute| !is_tool(attribute));
                    strip_parameter_attributes(&mut method.sig);
                }
            }
        }
        _ => {}
    }
}

fn is_tool(attribute: &Attribute) -> bool {
    attribute.path().segments.last().is_some_and(|last| last.ident == "tool")
}

/// The parts of a function's expansion that are the same for the host and for a guest.
struct ToolParts {
    name: String,
    /// Declares `__Arguments` and `__describe`.
    items: TokenStream,
    parameters: Parameters,
}

fn tool_parts(
    side: Side,
    attributes: &[Attribute],
    signature: &Signature,
    options: &Options,
) -> Result<ToolParts> {
    if options.auto && (side == Side::Guest || signature.receiver().is_some()) {
        return Err(Error::new_spanned(
            &signature.ident,
            "`auto` is only for native tools that are free functions, not for methods or a plugin's tools",
        ));
    }
    let docs = Docs::of(attributes);
    let parameters = Parameters::of(signature, &docs)?;
    let name = options.name.as_ref().map_or(signature.ident.unraw().to_string(), |name| name.value());
    let description = options.description.as_ref().map_or(docs.description, |text| text.value());
    if description.is_empty() {
        return Err(Error::new_spanned(
            &signature.ident,
            format!("tool `{name}` has no description: add a doc comment that tells a model when to use it"),
        ));
    }

    let serde = format!("{}::serde", side.runtime());
    let schemars = format!("{}::schemars", side.runtime());
    let Parameters { fields, default_functions, hidden, .. } = &parameters;
    let traits = options.traits.iter().map(|(key, value)| quote!(#key: #value,));
    let output =
        options.output_schema.as_ref().map(|ty| quote!("output_schema": __rt::output_schema::<#ty>(),));
    let items = quote! {
        #[derive(__rt::serde::Deserialize, __rt::schemars::JsonSchema)]
        #[serde(crate = #serde, deny_unknown_fields)]
        #[schemars(crate = #schemars)]
        struct __Arguments { #(#fields,)* }
        #(#default_functions)*
        fn __describe() -> __rt::Description {
            let traits = __rt::serde_json::json!({ #(#traits)* #output });
            __rt::describe::<__Arguments>(#name, #description, traits, &[#(#hidden),*])
        }
    };
    Ok(ToolParts { name, items, parameters })
}

/// Generates an expression that calls `function` and converts its return value to `Result<Output, Error>`.
fn invoke(function: TokenStream, signature: &Signature, parameters: &Parameters) -> TokenStream {
    let call_arguments = &parameters.call_arguments;
    let dot_await = signature.asyncness.map(|_| quote!(.await));
    quote! {
        match __rt::Returned(#function(#(#call_arguments),*) #dot_await).split() {
            ::core::result::Result::Ok(value) => __rt::Success(value).output(),
            ::core::result::Result::Err(error) => ::core::result::Result::Err(__rt::Failure(error).error()),
        }
    }
}

/// Generates an expression that creates the native tool. The statements in `capture` run at the start
/// of each call.
fn native_tool(
    function: TokenStream,
    capture: TokenStream,
    signature: &Signature,
    tool: &ToolParts,
) -> TokenStream {
    let call = invoke(function, signature, &tool.parameters);
    let (constructor, body) = match signature.asyncness {
        Some(_) => (quote!(from_async_fn), quote!(async move { #call })),
        None => (quote!(from_fn), call),
    };
    quote! {
        ::toolcrib::IntoTool::into_tool(::toolcrib::#constructor(
            __describe()?,
            move |__arguments: __Arguments, __context: ::toolcrib::Context| { #capture #body },
        ))
    }
}

fn free_function(side: Side, function: &ItemFn, options: &Options) -> Result<TokenStream> {
    let signature = &function.sig;
    if let Some(receiver) = signature.receiver() {
        return Err(Error::new_spanned(
            receiver,
            "to use a method as a tool, also put #[tool] on the impl block",
        ));
    }
    let tool = tool_parts(side, &function.attrs, signature, options)?;
    let ident = &signature.ident;
    let ToolParts { name, items, .. } = &tool;
    let fields = match side {
        Side::Host => {
            let auto = options.auto;
            let make = native_tool(quote!(#ident), quote!(), signature, &tool);
            quote!(function: || ::core::any::Any::type_id(&#ident), auto: #auto, make: || #make)
        }
        Side::Guest => {
            if let Some(keyword) = signature.asyncness {
                return Err(Error::new_spanned(
                    keyword,
                    "a plugin's tool cannot be async: the SDK's functions block until they finish",
                ));
            }
            let call = invoke(quote!(#ident), signature, &tool.parameters);
            let context = tool
                .parameters
                .uses_context
                .then(|| quote!(let __context = ::toolcrib_sdk::Context::current();));
            quote! {
                name: #name,
                describe: __describe,
                run: |__text| {
                    let __arguments: __Arguments = __rt::parse(__text)?;
                    #context
                    #call
                }
            }
        }
    };
    Ok(quote! {
        #items
        __rt::inventory::submit! { __rt::Marked { position: (::core::file!(), ::core::line!()), #fields } }
    })
}

fn methods(block: &ItemImpl, options: &Options) -> Result<TokenStream> {
    if options.description.is_some()
        || options.auto
        || options.output_schema.is_some()
        || !options.traits.is_empty()
    {
        return Err(Error::new_spanned(
            &block.self_ty,
            "an impl block takes only `name`; put other options on each method",
        ));
    }
    let mut tools = Vec::new();
    for member in &block.items {
        let ImplItem::Fn(method) = member else { continue };
        let Some(attribute) = method.attrs.iter().find(|attribute| is_tool(attribute)) else { continue };
        if !method.sig.receiver().is_some_and(|r| r.reference.is_some() && r.mutability.is_none()) {
            return Err(Error::new_spanned(
                &method.sig,
                "a tool method takes &self, because calls run in parallel",
            ));
        }
        let method_options = match &attribute.meta {
            Meta::List(list) => Options::parse(list.tokens.clone())?,
            _ => Options::default(),
        };
        let tool = tool_parts(Side::Host, &method.attrs, &method.sig, &method_options)?;
        let ident = &method.sig.ident;
        let items = &tool.items;
        let capture = quote!(let __this = ::std::sync::Arc::clone(&__this););
        let make = native_tool(quote!(__this.#ident), capture.clone(), &method.sig, &tool);
        tools.push(quote!({ #items #capture #make? }));
    }
    if tools.is_empty() {
        return Err(Error::new_spanned(&block.self_ty, "no method of this block is marked #[tool]"));
    }
    let ty = &block.self_ty;
    let (generics, _, bounds) = block.generics.split_for_impl();
    let id = options.name.as_ref().map_or_else(|| type_name(ty), |name| name.value());
    Ok(quote! {
        impl #generics __rt::Methods for #ty #bounds {
            fn provider(__this: ::std::sync::Arc<Self>) -> ::core::result::Result<::toolcrib::Provider, ::toolcrib::Problem> {
                ::toolcrib::Provider::new(#id, [#(#tools),*])
            }
        }
    })
}

fn type_name(ty: &Type) -> String {
    match ty {
        Type::Path(path) if let Some(last) = path.path.segments.last() => last.ident.to_string(),
        other => other.to_token_stream().to_string(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_misuse_is_a_compile_error_that_names_its_cause() {
        for (side, options, function, cause) in [
            (
                Side::Guest,
                quote!(),
                quote!(
                    fn f() {}
                ),
                "`f` has no description",
            ),
            (
                Side::Host,
                quote!(),
                quote!(
                    #[doc = " "]
                    fn f() {}
                ),
                "`f` has no description",
            ),
            (
                Side::Host,
                quote!(readonly),
                quote!(
                    #[doc = "F."]
                    fn f() {}
                ),
                "unknown option `readonly`",
            ),
            (
                Side::Host,
                quote!(name = ""),
                quote!(
                    #[doc = "F."]
                    fn f() {}
                ),
                "cannot be empty",
            ),
            (
                Side::Host,
                quote!(),
                quote!(
                    #[doc = "F."]
                    fn f<T>(a: T) {}
                ),
                "cannot be generic",
            ),
            (
                Side::Host,
                quote!(),
                quote!(
                    #[doc = "F."]
                    fn f(&self) {}
                ),
                "on the impl block",
            ),
            (
                Side::Host,
                quote!(),
                quote!(
                    #[doc = "F.\n# Arguments\n* `b` - B."]
                    fn f(a: u8) {}
                ),
                "describes `b`",
            ),
            (
                Side::Host,
                quote!(),
                quote!(impl T { #[doc = "F."] #[tool] fn f(&mut self) {} }),
                "takes &self",
            ),
            (
                Side::Guest,
                quote!(),
                quote!(
                    #[doc = "F."]
                    async fn f() {}
                ),
                "cannot be async",
            ),
            (
                Side::Host,
                quote!(disabled),
                quote!(impl T { #[doc = "F."] #[tool] fn f(&self) {} }),
                "only `name`",
            ),
            (
                Side::Host,
                quote!(),
                quote!(impl T { #[doc = "F."] #[tool(auto)] fn f(&self) {} }),
                "`auto` is only",
            ),
            (
                Side::Guest,
                quote!(auto),
                quote!(
                    #[doc = "F."]
                    fn f() {}
                ),
                "`auto` is only",
            ),
        ] {
            let expanded = item(side, options, function).to_string();
            assert!(expanded.contains("compile_error") && expanded.contains(cause), "{expanded}");
        }
    }
}
