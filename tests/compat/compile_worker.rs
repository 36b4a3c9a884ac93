//! A program and a configuration that use a compile worker and `ready_for`. They must keep compiling and
//! passing in every later release.

use std::time::Duration;

use toolcrib::{Config, Problem, Registry, Sandbox};

use crate::support::scratch::Scratch;

#[tokio::test]
async fn a_host_compiles_in_a_worker_and_waits_for_one_tool() -> Result<(), Problem> {
    toolcrib::run_if_compile_worker();
    let worker = env!("CARGO_BIN_EXE_toolcrib");
    let builder = Sandbox::builder().compile_worker(worker).compile_memory(1 << 30);
    builder.compile_timeout(Duration::from_secs(600)).no_cache().build()?;

    let (scratch, registry) = (Scratch::new(), Registry::new());
    scratch.write("plugins/tool.wasm", include_bytes!("tool.wasm"));
    let settings = "dir = 'plugins'\ncache_dir = 'cache'\ndata_dir = 'data'\ncompile_timeout = '10min'\ncompile_memory = '1GiB'";
    let _applied =
        Config::new().file(scratch.write("c.toml", settings)).compile_worker(worker).start(&registry)?;
    registry.ready_for("calculate").await;
    assert!(registry.contains("calculate"));
    Ok(())
}
