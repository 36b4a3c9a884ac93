//! The measurements, by the names that `scripts/bench` takes.

mod calls;
pub mod growth;
mod load;
mod mcp;
mod reload;
mod scale;

use crate::report::Report;
use crate::setup::Setup;

type Row = fn(&Setup, &mut Report) -> anyhow::Result<()>;

pub const ALL: [(&str, Row); 13] = [
    ("call", calls::small),
    ("extism", calls::extism),
    ("arguments", calls::large),
    ("sdk", calls::sdks),
    ("mcp", mcp::servers),
    ("cores", load::cores),
    ("spin", load::spinners),
    ("start", scale::start),
    ("rotate", scale::rotate),
    ("tools", scale::tools),
    ("growth", growth::tenfold),
    ("reload", reload::rename),
    ("js-reload", reload::javascript),
];
