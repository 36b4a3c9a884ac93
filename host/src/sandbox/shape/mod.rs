//! What a component may export, one file for each: `tool`, `toolset`, or any typed functions. The
//! rest of the host sees only definitions and outputs.

mod foreign;
mod json;
mod tool;
mod toolset;

use std::collections::HashSet;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use wasmtime::component::types::ComponentItem;
use wasmtime::component::{Component, ComponentExportIndex};

pub(super) use foreign::Docs;

use super::code::Loaded;
use super::compile::on_own_thread;
use super::inspect::{self, problem};
use super::instance::{Policy, Run};
use super::{Limits, PluginSettings, Sandbox, failure};
use crate::registry::AnyTool;
use crate::tool::{Context, Definition, Error, ErrorKind, Executed, Output, Problem, text};

/// Most tools in one plugin, and most bytes of their definitions. The host keeps them while the plugin is idle.
const MAX_TOOLS: usize = 1024;
const MAX_DEFINITION_BYTES: usize = 4 << 20;
/// Most JSON values in one result, and in a plugin's definitions. Parsed, `[0,0,0]` takes 36 times its length.
const MAX_RESULT_VALUES: usize = 2_000_000;
const MAX_DEFINITION_VALUES: usize = 200_000;
/// What an array or an object counts as, since even one item makes it allocate room for four.
const CONTAINER_VALUES: usize = 4;

const SPLIT: &str = "split it into several plugins";
const REBUILD: &str = "correct the plugin, and build it again";

/// What the cache keeps about a plugin beside its code.
#[derive(Serialize, Deserialize)]
pub(super) struct Manifest {
    pub shape: Shape,
    /// A JSON array of checked definitions. As text it takes a tenth of the memory.
    pub definitions: String,
    pub imports: Vec<String>,
    /// For each function that is not a tool, its name and the reason.
    pub left_out: Vec<String>,
}

#[derive(Serialize, Deserialize)]
pub(super) enum Shape {
    Tool,
    Toolset,
    /// For each tool, the interface that holds its function, and the function.
    Foreign(Vec<(Option<String>, String)>),
}

pub(super) struct Call<'a> {
    pub name: &'a str,
    /// Among the manifest's definitions.
    pub place: usize,
    pub arguments: Value,
}

/// Finds a component's shape and asks for its definitions. Each problem completes a sentence that
/// starts with the file's name.
pub(super) async fn describe(
    sandbox: &Sandbox,
    id: &str,
    component: &Component,
    docs: Docs,
    limits: Limits,
) -> Result<(Manifest, Loaded), Problem> {
    let (engine, signature) = (&sandbox.0.engine, component.component_type());
    let imports: Vec<String> = signature
        .imports(engine)
        .filter(|(_, import)| needs_the_host(&import.ty, engine))
        .map(|(name, _)| name.to_owned())
        .collect();
    let exports: Vec<String> = signature.exports(engine).map(|(name, _)| name.to_owned()).collect();
    inspect::check_version(imports.iter().chain(&exports))?;
    let instance =
        sandbox.0.linker.instantiate_pre(component).map_err(|error| inspect::not_linked(&imports, &error))?;

    let policy = Arc::new(Policy::new(id, &PluginSettings::new().limits(limits.for_definitions())));
    let failed =
        |error: Error| problem(format_args!("failed to give its definitions: {}", error.reason()), REBUILD);
    let mut run = Run::new(&instance, &policy, &Context::default()).map_err(failed)?;
    let has = |interface| component.get_export_index(None, interface).is_some();
    let (shape, definitions, left_out) = if has(toolset::INTERFACE) {
        (Shape::Toolset, parse(toolset::describe(&mut run, &instance).await.map_err(failed)?)?, Vec::new())
    } else if has(tool::INTERFACE) {
        (Shape::Tool, parse(vec![tool::describe(&mut run, &instance).await.map_err(failed)?])?, Vec::new())
    } else {
        let component = component.clone();
        on_own_thread(move || foreign::describe(&component, &docs)).await?
    };
    drop(run);

    let definitions = on_own_thread(move || checked(&definitions)).await?;
    let loaded = link(sandbox, component, &shape)
        .map_err(|error| problem(format_args!("cannot be linked: {error:#}"), REBUILD))?;
    Ok((Manifest { shape, definitions, imports, left_out }, loaded))
}

/// An import of nothing but types asks nothing of a host.
fn needs_the_host(import: &ComponentItem, engine: &wasmtime::Engine) -> bool {
    match import {
        ComponentItem::Type(_) => false,
        ComponentItem::ComponentInstance(interface) => {
            interface.exports(engine).any(|(_, item)| needs_the_host(&item.ty, engine))
        }
        _ => true,
    }
}

fn parse(definitions: Vec<toolset::Described>) -> Result<Vec<Definition>, Problem> {
    let size = |tool: &toolset::Described| {
        tool.name.len()
            + tool.description.len()
            + tool.schema.len()
            + tool.metadata.as_ref().map_or(0, String::len)
    };
    check_size(definitions.len(), definitions.iter().map(size).sum())?;
    let texts =
        definitions.iter().flat_map(|tool| [Some(tool.schema.as_str()), tool.metadata.as_deref()]).flatten();
    if has_more_values(texts, MAX_DEFINITION_VALUES) {
        return Err(definitions_too_large());
    }
    let parse_one = |tool: toolset::Described| {
        let mut definition = Definition::new(tool.name, tool.description, Value::Null);
        let json = |what, text: &str| {
            serde_json::from_str(text)
                .map_err(|error| definition.problem(format_args!("its {what} is not JSON: {error}")))
        };
        let traits = tool
            .metadata
            .filter(|json| !json.trim().is_empty())
            .map(|text| json("metadata", &text))
            .transpose()?;
        definition.schema = json("schema", &tool.schema)?;
        traits.into_iter().try_fold(definition, Definition::with_traits)
    };
    definitions.into_iter().map(parse_one).collect::<Result<_, _>>().map_err(invalid_definition)
}

fn checked(definitions: &[Definition]) -> Result<String, Problem> {
    let json = serde_json::to_string(definitions).map_err(|error| problem(error, REBUILD))?;
    check_size(definitions.len(), json.len())?;
    let mut names = HashSet::new();
    for definition in definitions {
        AnyTool::check(definition).map_err(invalid_definition)?;
        if !names.insert(&definition.name) {
            return Err(problem(
                format_args!("has two tools named `{}`", definition.name),
                "give each tool a name of its own",
            ));
        }
    }
    // Traits nest a schema deeper than it came, and what cannot be read back must not be cached.
    serde_json::from_str::<Vec<Definition>>(&json)
        .map_err(|error| problem(format_args!("has an invalid definition: {error}"), REBUILD))?;
    Ok(json)
}

fn check_size(tools: usize, bytes: usize) -> Result<(), Problem> {
    match tools {
        0 => Err(problem("offers no tools", "mark a function as a tool, and build it again")),
        _ if tools > MAX_TOOLS => {
            Err(problem(format_args!("offers {tools} tools, and the limit is {MAX_TOOLS}"), SPLIT))
        }
        _ if bytes > MAX_DEFINITION_BYTES => Err(definitions_too_large()),
        _ => Ok(()),
    }
}

fn definitions_too_large() -> Problem {
    let size = text::size(MAX_DEFINITION_BYTES);
    problem(format_args!("has definitions of more than {size} or {MAX_DEFINITION_VALUES} JSON values"), SPLIT)
}

fn invalid_definition(cause: Problem) -> Problem {
    problem(format_args!("has an invalid definition: {}", cause.message()), cause.help().unwrap_or(REBUILD))
}

pub(super) fn link(sandbox: &Sandbox, component: &Component, shape: &Shape) -> wasmtime::Result<Loaded> {
    let functions = match shape {
        Shape::Tool => vec![export(component, Some(tool::INTERFACE), "execute")?],
        Shape::Toolset => vec![export(component, Some(toolset::INTERFACE), "execute")?],
        Shape::Foreign(functions) => functions
            .iter()
            .map(|(interface, name)| export(component, interface.as_deref(), name))
            .collect::<Result<_, _>>()?,
    };
    Ok(Loaded { instance: sandbox.0.linker.instantiate_pre(component)?, functions })
}

fn export(
    component: &Component,
    interface: Option<&str>,
    function: &str,
) -> wasmtime::Result<ComponentExportIndex> {
    let interface = interface.and_then(|name| component.get_export_index(None, name));
    component
        .get_export_index(interface.as_ref(), function)
        .ok_or_else(|| wasmtime::format_err!("it exports no function `{function}`"))
}

/// Runs one call in a new instance.
pub(super) async fn execute(
    shape: &Shape,
    code: &Loaded,
    policy: &Arc<Policy>,
    context: &Context,
    call: Call<'_>,
) -> Result<Executed, Error> {
    let mut run = Run::new(&code.instance, policy, context)?;
    let answer = match shape {
        Shape::Tool => tool::execute(&mut run, code, &json_text(call.arguments, policy)?).await,
        Shape::Toolset => {
            toolset::execute(&mut run, code, call.name, &json_text(call.arguments, policy)?).await
        }
        Shape::Foreign(_) => Box::pin(foreign::execute(&mut run, code, call)).await,
    };
    let usage = Some(run.usage());
    let guest = run.store.data_mut();
    match answer.map_err(|error| error.with_usage(usage))? {
        Ok(mut output) => {
            mask(&mut output, policy);
            output.usage = usage;
            Ok(Executed { output, commit: guest.take_commit() })
        }
        // Interpreters turn a refusal of memory into an exception, which would hide the cause.
        Err(_) if guest.memory.was_refused => Err(failure::out_of_memory(guest).with_usage(usage)),
        Err(mut output) => {
            mask(&mut output, policy);
            Err(Error::from_output(output).with_usage(usage))
        }
    }
}

/// What a guest returned: its result, or its own account of a failure.
type Answer = Result<Output, Output>;

/// The guest reads what was validated, written anew. The model's own text could hold a key twice,
/// and two parsers need not pick the same one.
fn json_text(arguments: Value, policy: &Policy) -> Result<String, Error> {
    let json = json::text(&arguments);
    if json.len() > policy.limits.arguments {
        Err(Error::too_large("the arguments", policy.limits.arguments))
    } else {
        Ok(json)
    }
}

fn check_output_size(bytes: usize, run: &Run) -> Result<(), Error> {
    let limit = run.store.data().policy.limits.output;
    if bytes > limit { Err(Error::too_large("the output", limit)) } else { Ok(()) }
}

fn too_many_values() -> Error {
    Error::new(
        ErrorKind::LimitExceeded,
        format_args!("its result exceeded the limit of {MAX_RESULT_VALUES} JSON values"),
    )
}

/// Whether JSON texts hold more than `limit` values together, without parsing them.
fn has_more_values<'a>(texts: impl Iterator<Item = &'a str> + Clone, limit: usize) -> bool {
    texts.clone().map(str::len).sum::<usize>() > limit / CONTAINER_VALUES
        && texts.map(count_values).sum::<usize>() > limit
}

fn count_values(json: &str) -> usize {
    let (mut values, mut in_string, mut is_escaped) = (1, false, false);
    for byte in json.bytes() {
        match byte {
            _ if is_escaped => is_escaped = false,
            b'\\' => is_escaped = true,
            b'"' => in_string = !in_string,
            b',' if !in_string => values += 1,
            b'[' | b'{' if !in_string => values += CONTAINER_VALUES,
            _ => {}
        }
    }
    values
}

fn mask(output: &mut Output, Policy { mask, .. }: &Policy) {
    if mask.is_empty() {
        return;
    }
    let Output { status, message, data, instruction, client_event, audio_url, attachments, .. } = output;
    [status, message, instruction, audio_url].into_iter().flatten().for_each(|text| mask.string(text));
    [data, client_event].into_iter().flatten().for_each(|value| mask.value(value));
    for attachment in attachments {
        attachment.bytes = mask.bytes(&attachment.bytes).into_owned();
        attachment.uri.iter_mut().for_each(|uri| mask.string(uri));
        mask.fields(&mut attachment.metadata);
    }
}
