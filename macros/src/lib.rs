//! The `#[tool]` attribute. Use it as `toolcrib::tool` in a host or `toolcrib_sdk::tool` in a
//! plugin; both accept the same functions.
//!
//! The function stays an ordinary function. Next to it the macro generates a hidden record, which the
//! `inventory` crate collects. Some web frameworks replace the function with a unit struct instead,
//! but then no parameter or variable in the module could have the same name as a tool.

mod docs;
mod expand;
mod options;
mod signature;

use proc_macro::TokenStream;

/// Turns a function into a native tool, or an `impl` block into a provider of its `#[tool]` methods.
#[proc_macro_attribute]
pub fn host_tool(options: TokenStream, item: TokenStream) -> TokenStream {
    expand::item(expand::Side::Host, options.into(), item.into()).into()
}

/// Makes a function one of this plugin's tools.
#[proc_macro_attribute]
pub fn guest_tool(options: TokenStream, item: TokenStream) -> TokenStream {
    expand::item(expand::Side::Guest, options.into(), item.into()).into()
}
