//! Runs one call in a new instance, and turns the guest's answer into the call's result.

use std::sync::Arc;

use super::call::{Call, arguments_json};
use super::link::Linked;
use super::{Shape, foreign, server, tool, toolset};
use crate::sandbox::failure;
use crate::sandbox::guest::Policy;
use crate::sandbox::instance::Run;
use crate::tool::{Context, Error, Executed};

pub(in crate::sandbox) async fn execute(
    shape: &Shape,
    code: &Linked,
    policy: &Arc<Policy>,
    context: &Context,
    call: Call<'_>,
) -> Result<Executed, Error> {
    let plugin = &policy.plugin;
    let mut run = Run::new(&code.instance, policy, context)?;
    let answer = match shape {
        Shape::Tool => tool::execute(&mut run, code, &arguments_json(call.arguments, &plugin.limits)?).await,
        Shape::Toolset => {
            let arguments = arguments_json(call.arguments, &plugin.limits)?;
            toolset::call(&mut run, code, call.name, &arguments).await.and_then(toolset::convert_answer)
        }
        // These are boxed, so that their large futures do not make every other call's larger.
        Shape::Server(_) => {
            let arguments = arguments_json(call.arguments, &plugin.limits)?;
            Box::pin(server::execute(&mut run, code, call.name, &arguments)).await
        }
        Shape::Foreign(_) => Box::pin(foreign::execute(&mut run, code, call)).await,
    };
    let usage = Some(run.usage());
    let guest = run.store.data_mut();
    match answer.map_err(|error| error.with_usage(usage))? {
        Ok(mut output) => {
            plugin.mask.output(&mut output);
            output.usage = usage;
            Ok(Executed { output, commit: guest.capabilities.state.take_commit(context.session()) })
        }
        // An interpreter reports refused memory as its own exception, which would hide the cause.
        Err(_) if guest.memory.was_refused => Err(failure::out_of_memory(plugin).with_usage(usage)),
        Err(mut output) => {
            plugin.mask.output(&mut output);
            Err(Error::from_output(output).with_usage(usage))
        }
    }
}
