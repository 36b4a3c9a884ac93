//! Go: the compiler makes a WASI 0.1 module, which the WIT and an adapter turn into a component.

mod overlay;

use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use wasi_preview1_component_adapter_provider::{
    WASI_SNAPSHOT_PREVIEW1_ADAPTER_NAME as ADAPTER_NAME, WASI_SNAPSHOT_PREVIEW1_REACTOR_ADAPTER as ADAPTER,
};
use wit_component::{ComponentEncoder, StringEncoding, embed_component_metadata};
use wit_parser::Resolve;

use self::overlay::{INSTALL_GO, Overlay};
use crate::job::Job;
use crate::toolchain::{Built, Toolchain};
use crate::{assets, files};

const WORLD: &str = "toolset-plugin";

pub const TOOLCHAIN: Toolchain =
    Toolchain { markers: &["go.mod"], sdk: &["guest-sdk/go"], compile, test_runner };

fn test_runner(job: &Job) -> Result<Command> {
    let mut go = job.command("go");
    // A cached result would make no call.
    go.args(["test", "-count=1", "./..."]);
    Ok(go)
}

fn compile(job: &Job) -> Result<Built> {
    let overlay = Overlay::prepare(job)?;
    // The time zone database adds 400 KB, and only the linker knows whether the program can reach it. So
    // guess that it is as in the last build, and build again if that was wrong.
    let path = job.work_dir.join("module.wasm");
    let guess = files::read(&path).is_ok_and(|last| loads_time_zones(&last));
    let mut module = build_module(job, overlay.go_build(guess)?, &path)?;
    if loads_time_zones(&module) != guess {
        module = build_module(job, overlay.go_build(!guess)?, &path)?;
    }
    ensure!(
        exports_tools(&module),
        "the program offers no tools\n  help: import \"toolcrib\", and call `toolcrib.Register` from `init`"
    );

    job.host.begin_step("making a component");
    componentize(module).map(Built::from).context("cannot turn go's module into a component")
}

fn build_module(job: &Job, mut go_build: Command, path: &Path) -> Result<Vec<u8>> {
    go_build.envs([("GOOS", "wasip1"), ("GOARCH", "wasm"), ("CGO_ENABLED", "0")]);
    // With no paths or commit ids in the output, the same source gives the same bytes, as a `sha256` pin needs.
    go_build.args(["-buildmode=c-shared", "-trimpath", "-buildvcs=false", "-ldflags=-s", "-o"]).arg(path);
    job.run("compiling with go", &mut go_build, INSTALL_GO).map_err(overlay::explain)?;
    files::read(path)
}

/// Looks in the table of function names that Go keeps for stack traces, even in a stripped module.
fn loads_time_zones(module: &[u8]) -> bool {
    module.split(|byte| *byte == 0).any(|name| name == b"time.LoadLocation")
}

fn exports_tools(module: &[u8]) -> bool {
    wasmparser::Parser::new(0).parse_all(module).flatten().any(|payload| match payload {
        wasmparser::Payload::ExportSection(exports) => {
            exports.into_iter().flatten().any(|export| export.name.starts_with("toolcrib:plugin/toolset"))
        }
        _ => false,
    })
}

fn componentize(mut module: Vec<u8>) -> Result<Vec<u8>> {
    let (file, wit) = assets::under("wit").next().context("the WIT is missing from this program")?;
    let mut resolve = Resolve::default();
    let package = resolve.push_str(file, str::from_utf8(wit)?)?;
    let world = resolve.select_world(&[package], Some(WORLD))?;
    embed_component_metadata(&mut module, &resolve, world, StringEncoding::UTF8)?;
    ComponentEncoder::default().module(&module)?.adapter(ADAPTER_NAME, ADAPTER)?.encode()
}
