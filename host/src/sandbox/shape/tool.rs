//! The `tool` interface: one tool, and text in return.

use wasmtime::component::InstancePre;

use super::toolset::Described;
use super::{Answer, check_output_size, export};
use crate::sandbox::code::Loaded;
use crate::sandbox::instance::{Guest, Run};
use crate::tool::{Error, Output};

pub(super) const INTERFACE: &str = "toolcrib:plugin/tool@0.1.0";

type Returned = (Result<String, String>,);

pub(super) async fn describe(run: &mut Run, code: &InstancePre<Guest>) -> Result<Described, Error> {
    let function = |name| export(code.component(), Some(INTERFACE), name);
    run.within_limits(code, async |store, instance| {
        instance.get_typed_func::<(&str,), Returned>(&mut *store, function("execute")?)?;
        let mut texts = [const { String::new() }; 3];
        for (text, name) in texts.iter_mut().zip(["name", "description", "schema"]) {
            (*text,) = instance
                .get_typed_func::<(), (String,)>(&mut *store, function(name)?)?
                .call_async(&mut *store, ())
                .await?;
        }
        let [name, description, schema] = texts;
        Ok(Described { name, description, schema, metadata: None })
    })
    .await
}

pub(super) async fn execute(run: &mut Run, code: &Loaded, arguments: &str) -> Result<Answer, Error> {
    let (answer,) = run
        .within_limits(&code.instance, async |store, instance| {
            instance
                .get_typed_func::<_, Returned>(&mut *store, code.functions[0])?
                .call_async(store, (arguments,))
                .await
        })
        .await?;
    let (Ok(text) | Err(text)) = &answer;
    check_output_size(text.len(), run)?;
    Ok(answer.map(Output::text).map_err(Output::text))
}
