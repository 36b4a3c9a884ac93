//! Reads MCP's tools and results from plain JSON. They come from a mounted server, or from a plugin that
//! was built from a server, so this does not depend on the feature `mcp`.

#[cfg_attr(not(feature = "mcp"), expect(dead_code, reason = "only a server writes some of the keys"))]
pub mod keys;
pub mod listed;
pub mod repeated;
pub mod result;
mod slips;
