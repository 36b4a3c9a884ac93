//! The subcommands `add`, `update`, `sync`, `remove` and `publish`. The library's `install` does the work.
//!
//! A `session` fetches or builds a plugin. `review` loads it, shows it and gets consent, and `offer` then asks about
//! each grant.

mod add;
mod offer;
mod publish;
mod remove;
mod review;
mod session;
mod sync;
mod update;

pub use add::{add, add_server};
pub use publish::publish;
pub use remove::remove;
pub use session::{Session, USUAL_CONFIG};
pub use sync::sync;
pub use update::update;
