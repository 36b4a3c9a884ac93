//! The `tool` interface: a plugin with one tool, which returns text.

use wasmtime::component::InstancePre;

use super::call::check_output_size;
use super::definitions::{self, RawDefinition, Tools};
use super::link::{Linked, export};
use crate::sandbox::guest::Guest;
use crate::sandbox::instance::Run;
use crate::tool::{Error, Problem};

pub(super) const INTERFACE: &str = "toolcrib:plugin/tool@0.1.0";

type Returned = (Result<String, String>,);

pub(super) async fn describe(run: &mut Run, code: &InstancePre<Guest>) -> Result<Tools, Problem> {
    let function = |name| export(code.component(), Some(INTERFACE), name);
    let raw = run.within_limits(code, async |store, instance| {
        // Checks the signature now, so that a wrong one fails the load and not every call.
        instance.get_typed_func::<(&str,), Returned>(&mut *store, function("execute")?)?;
        let mut texts = [const { String::new() }; 3];
        for (text, name) in texts.iter_mut().zip(["name", "description", "schema"]) {
            let getter = instance.get_typed_func::<(), (String,)>(&mut *store, function(name)?)?;
            (*text,) = getter.call_async(&mut *store, ()).await?;
        }
        let [name, description, schema] = texts;
        Ok(RawDefinition { name, description, schema, metadata: None })
    });
    definitions::parse(vec![raw.await.map_err(definitions::not_given)?])
}

pub(super) async fn execute(
    run: &mut Run,
    code: &Linked,
    arguments: &str,
) -> Result<Result<String, String>, Error> {
    let (answer,) = run
        .within_limits(&code.instance, async |store, instance| {
            instance
                .get_typed_func::<_, Returned>(&mut *store, code.functions[0])?
                .call_async(store, (arguments,))
                .await
        })
        .await?;
    let (Ok(text) | Err(text)) = &answer;
    check_output_size(text.len(), &run.policy().plugin.limits)?;
    Ok(answer)
}
