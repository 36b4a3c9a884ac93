//! Today's host and SDKs, compared with those of the last release.

use std::fs;
use std::path::PathBuf;
use std::process::Command;
use std::time::Instant;

use anyhow::Result;
use tempfile::TempDir;

use super::calls::LANGUAGES;
use crate::client::{self, Client};
use crate::common::work::Work;
use crate::report::{Goal, Report, Unit};
use crate::setup::Setup;
use crate::timing::{Contender, ROUNDS, interleave};

const COLD_STARTS: usize = 3;

/// The last release has no library in this program, so both sides are `toolcrib serve`.
pub fn upgrade(setup: &Setup, report: &mut Report) -> Result<()> {
    let work = &Work::small();
    for (language, prefix) in LANGUAGES {
        let now = Server::new(setup, env!("CARGO_BIN_EXE_toolcrib").into(), &format!("{prefix}-sdk-1"))?;
        let before =
            Server::new(setup, setup.dir.join("released-toolcrib"), &format!("released/{prefix}-sdk-1"))?;
        let mut servers = [now, before];
        if matches!(prefix, "js" | "python") {
            let [own, before] =
                interleave(COLD_STARTS, servers.each_mut().map(|it| it.cold_start_timer(work)))?;
            let own = (&*format!("a {language} plugin's first answer, with an empty cache"), &own);
            report.compare(own, ("the last release", &before), Unit::Seconds, Goal::Faster(3.0));
        }
        let [now, before] = servers.each_mut().map(|server| Client::start(&mut server.command));
        let mut clients = [now?, before?];
        for (name, has_pauses) in
            [(&*format!("a {language} call over MCP"), false), ("the same with pauses", true)]
        {
            let [own, before] = interleave(ROUNDS, clients.each_mut().map(|it| it.timer(work, has_pauses)))?;
            let goal = if prefix == "rust" { Goal::None } else { Goal::Faster(2.0) };
            report.compare((name, &own), ("the last release", &before), Unit::Seconds, goal);
        }
    }
    Ok(())
}

struct Server {
    command: Command,
    scratch: TempDir,
}

impl Server {
    fn new(setup: &Setup, program: PathBuf, guest: &str) -> Result<Server> {
        let scratch = tempfile::tempdir_in(&setup.dir)?;
        Ok(Server {
            command: client::serve(&program, scratch.path(), &[("words", setup.guest(guest)?)])?,
            scratch,
        })
    }

    fn cold_start_timer<'a>(&'a mut self, work: &'a Work) -> Contender<'a> {
        Box::new(|| {
            let cache = self.scratch.path().join("cache");
            if cache.exists() {
                fs::remove_dir_all(cache)?;
            }
            let started = Instant::now();
            let mut client = Client::start(&mut self.command)?;
            client.call(work)?;
            Ok(started.elapsed().as_secs_f64())
        })
    }
}
