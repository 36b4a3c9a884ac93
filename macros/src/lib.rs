//! The `#[tool]` attribute. Use it as `toolcrib::tool` in a host or `toolcrib_sdk::tool` in a
//! plugin; both accept the same functions.
//!
//! A marked function stays an ordinary function. Beside it goes a hidden record, collected by the
//! `inventory` crate. Replacing the function with a unit struct, as web frameworks do, was
//! rejected: no parameter or variable in the module could then share a tool's name.

mod docs;
mod expand;
mod options;
mod signature;

use proc_macro::TokenStream;

/// Makes a native tool of a function, or a provider of an `impl` block.
#[proc_macro_attribute]
pub fn host_tool(options: TokenStream, item: TokenStream) -> TokenStream {
    expand::item(expand::Side::Host, options.into(), item.into()).into()
}

/// Makes a function one of this plugin's tools.
#[proc_macro_attribute]
pub fn guest_tool(options: TokenStream, item: TokenStream) -> TokenStream {
    expand::item(expand::Side::Guest, options.into(), item.into()).into()
}
