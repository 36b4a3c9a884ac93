//! A program that uses settings from code, a worker with arguments and the portable format. It must keep
//! compiling and passing in every later release.

use std::process::Command;

use toolcrib::formats::{Format, Portable};
use toolcrib::{Config, Context, Problem, Registry, Sandbox, json};

use crate::support::scratch::Scratch;

#[tokio::test]
async fn a_host_is_configured_from_code_and_serves_a_framework() -> Result<(), Problem> {
    let _never_returns: fn() -> ! = toolcrib::run_compile_worker;
    let worker = Command::new(env!("CARGO_BIN_EXE_toolcrib"));
    Sandbox::builder().compile_worker_command(&worker).no_cache().build()?;

    let (scratch, registry) = (Scratch::new(), Registry::new());
    scratch.write("plugins/tool.wasm", include_bytes!("tool.wasm"));
    let [dir, cache_dir, data_dir] = ["plugins", "cache", "data"].map(|name| scratch.path(name));
    let settings =
        json!({"dir": dir, "cache_dir": cache_dir, "data_dir": data_dir, "limits": {"timeout": "1min"}});
    let _applied = Config::new().settings(settings).compile_worker_command(&worker).load(&registry).await?;

    for format in [Portable::default(), Portable::default().text_only()] {
        let declared = &format.tools(&registry).tools[0];
        assert_eq!(
            (&declared["name"], &declared["parameters"]["type"]),
            (&json!("calculate"), &json!("object"))
        );
        let reply = json!([{"id": "1", "name": "calculate", "arguments": {"expression": "6 * 7"}}]);
        let result = &format.dispatch(&registry, &reply, &Context::new("chat-7")).await?[0];
        assert_eq!(json!([result["id"], result["is_error"], result["media"]]), json!(["1", false, []]));
        assert!(result["text"].as_str().unwrap().contains("42"), "{result}");
    }
    Ok(())
}
