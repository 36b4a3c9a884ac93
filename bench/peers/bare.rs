//! The baseline: wasmtime alone, with toolcrib's engine settings, fuel and a new instance for each call.

use anyhow::{Context, Result, ensure};
use wasmtime::Store;
use wasmtime::component::{Component, ComponentExportIndex, InstancePre, Linker};

use crate::common::work::Work;
use crate::engine;
use bindings::exports::toolcrib::plugin::toolset::Output;

mod bindings {
    wasmtime::component::bindgen!({ path: "wit", world: "toolset-plugin" });
}

pub struct Bare {
    instance_pre: InstancePre<()>,
    execute: ComponentExportIndex,
    fuel: u64,
    arguments: String,
    answer: String,
}

impl Bare {
    pub fn new(wasm: &[u8], work: &Work) -> Result<Bare> {
        let (engine, layout) = engine::for_running(64).map_err(to_anyhow)?;
        ensure!(layout == engine::Layout::Full, "there is no room for a pool of instances");
        let component = Component::new(&engine, wasm).map_err(to_anyhow)?;
        let mut linker = Linker::new(&engine);
        // The guest imports WASI only to report a panic, so the baseline links none of it.
        linker.define_unknown_imports_as_traps(&component).map_err(to_anyhow)?;
        let toolset = component.get_export_index(None, "toolcrib:plugin/toolset@0.1.0");
        Ok(Bare {
            execute: component.get_export_index(toolset.as_ref(), "execute").context("no `execute`")?,
            instance_pre: linker.instantiate_pre(&component).map_err(to_anyhow)?,
            fuel: toolcrib::Limits::default().fuel,
            arguments: work.arguments.clone(),
            answer: format!(r#"{{"words":{}}}"#, work.words),
        })
    }

    pub async fn call(&self) -> Result<()> {
        let answer = self.execute().await.map_err(to_anyhow)?.ok().and_then(|output| output.data);
        ensure!(answer.as_ref() == Some(&self.answer), "bare wasmtime answered {answer:?}");
        Ok(())
    }

    async fn execute(&self) -> wasmtime::Result<Result<Output, Output>> {
        let mut store = Store::new(self.instance_pre.engine(), ());
        store.fuel_async_yield_interval(Some(engine::YIELD_INTERVAL))?;
        store.set_fuel(self.fuel)?;
        let instance = self.instance_pre.instantiate_async(&mut store).await?;
        let execute = instance.get_typed_func::<_, (Result<Output, Output>,)>(&mut store, self.execute)?;
        Ok(execute.call_async(&mut store, ("word_count", self.arguments.as_str())).await?.0)
    }
}

fn to_anyhow(error: wasmtime::Error) -> anyhow::Error {
    anyhow::anyhow!("{error:#}")
}
