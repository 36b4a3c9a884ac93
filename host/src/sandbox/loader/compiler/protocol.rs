//! What a host and its compile worker send each other. Each sends one message, made of blocks.
//!
//! Unlike in a cache entry, a block's length and checksum come before its content, since a pipe cannot seek.

use std::io::{self, Read, Write};

use serde::{Deserialize, Serialize};

use super::compile::Compiled;
use crate::sandbox::engine::Layout;
use crate::sandbox::loader::blocks::{LABEL_SIZE, Label};
use crate::tool::{Problem, ProblemKind};

/// The argument that makes a program act as a worker.
pub const WORKER_ARGUMENT: &str = "compile-worker";
/// The worker's exit code when it exceeds its memory limit.
pub const OUT_OF_MEMORY: i32 = 71;
/// The worker's exit code when it cannot read the request.
pub const NOT_UNDERSTOOD: i32 = 72;

/// It is part of every checksum, so a host and a worker of different versions reject each other.
const NAME: &str = concat!("toolcrib ", env!("CARGO_PKG_VERSION"));
/// The maximum size of a block. It only keeps a damaged length from causing a huge allocation.
const MAX_BLOCK: u64 = 4 << 30;

/// Whether this process was started as a worker.
pub fn is_worker() -> bool {
    std::env::args_os().skip(1).eq([WORKER_ARGUMENT])
}

#[derive(Serialize, Deserialize)]
pub struct Request {
    pub is_compact: bool,
    pub max_memory: usize,
}

#[derive(Serialize, Deserialize)]
enum Reply {
    /// The machine code follows, and then a block for each shared module.
    Compiled {
        shared: usize,
    },
    Failed {
        is_system: bool,
        message: String,
        help: Option<String>,
    },
}

impl Request {
    pub fn layout(&self) -> Layout {
        if self.is_compact { Layout::Compact } else { Layout::Full }
    }

    pub fn write(&self, to: &mut impl Write, wasm: &[u8]) -> io::Result<()> {
        write_blocks(to, &[&serde_json::to_vec(self)?, wasm])
    }

    pub fn read(from: &mut impl Read) -> Option<(Request, Vec<u8>)> {
        let request = serde_json::from_slice(&read_block(from, MAX_BLOCK)?).ok()?;
        Some((request, read_block(from, MAX_BLOCK)?))
    }
}

pub fn write_reply(to: &mut impl Write, outcome: &Result<Compiled, Problem>) -> io::Result<()> {
    let (reply, code) = match outcome {
        Ok(Compiled { machine_code, shared }) => (
            Reply::Compiled { shared: shared.len() },
            [machine_code].into_iter().chain(shared).map(Vec::as_slice).collect(),
        ),
        Err(problem) => {
            let (message, help) = (problem.message().to_owned(), problem.help().map(str::to_owned));
            (Reply::Failed { is_system: problem.kind() == ProblemKind::System, message, help }, Vec::new())
        }
    };
    write_blocks(to, &[&serde_json::to_vec(&reply)?])?;
    write_blocks(to, &code)?;
    to.flush()
}

/// Returns `None` if `bytes` are not a whole reply.
pub fn read_reply(mut bytes: &[u8]) -> Option<Result<Compiled, Problem>> {
    let size = bytes.len() as u64;
    let mut next_block = || read_block(&mut bytes, size);
    Some(match serde_json::from_slice(&next_block()?).ok()? {
        Reply::Compiled { shared } => Ok(Compiled {
            machine_code: next_block()?,
            shared: (0..shared).map(|_| next_block()).collect::<Option<_>>()?,
        }),
        Reply::Failed { is_system, message, help } => {
            let kind = if is_system { ProblemKind::System } else { ProblemKind::Plugin };
            Err(help.into_iter().fold(Problem::new(kind, message), Problem::with_help))
        }
    })
}

fn write_blocks(to: &mut impl Write, blocks: &[&[u8]]) -> io::Result<()> {
    blocks.iter().try_for_each(|block| {
        to.write_all(&Label::of(block, NAME).to_bytes())?;
        to.write_all(block)
    })
}

fn read_block(from: &mut impl Read, max_length: u64) -> Option<Vec<u8>> {
    let mut label = [0; LABEL_SIZE];
    from.read_exact(&mut label).ok()?;
    Label::from_bytes(label).filter(|label| label.length <= max_length)?.read_content(from, NAME)
}
