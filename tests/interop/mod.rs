//! Every test that needs Go, Node.js, Python or the OCI programs. `scripts/test` installs those only to run a
//! test in this module, and `scripts/test --quick` skips it.

mod distribution;
mod editing;
mod foreign;
mod manual;
mod mcp;
mod providers;
mod sdks;
mod setup;
mod terminal;
