//! The measurements, by the names that `scripts/bench` takes.

mod bindings;
mod calls;
mod edit;
pub mod growth;
mod http;
mod load;
mod mcp;
mod operations;
mod release;
mod reload;
mod scale;
mod scripts;
mod servers;
mod sharing;
mod standard;
mod sync;
mod users;
mod work;

use crate::report::Report;
use crate::setup::Setup;

type Row = fn(&Setup, &mut Report) -> anyhow::Result<()>;

pub const ALL: [(&str, Row); 28] = [
    ("call", calls::small),
    ("extism", calls::extism),
    ("arguments", calls::large),
    ("sdk", calls::sdks),
    ("upgrade", release::upgrade),
    ("work", work::against_native),
    ("bindings", bindings::small_call),
    ("mcp", mcp::servers),
    ("http", http::many_clients),
    ("servers", servers::published),
    ("scripts", scripts::interpreters),
    ("cores", load::cores),
    ("spin", load::spinners),
    ("flood", load::floods),
    ("users", users::cost),
    ("postgres", operations::postgres),
    ("traces", operations::traces),
    ("start", scale::start),
    ("rotate", scale::rotate),
    ("tools", scale::tools),
    ("growth", growth::tenfold),
    ("reload", reload::rename),
    ("share", sharing::load_and_call),
    ("memory", sharing::memory),
    ("edit", edit::languages),
    ("sync", sync::against_oras),
    ("search", standard::search),
    ("query", standard::query),
];
