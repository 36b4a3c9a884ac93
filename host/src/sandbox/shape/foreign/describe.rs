//! Makes a definition for each function that a foreign component exports.

use wasmtime::component::types::{ComponentFunc, ComponentItem};
use wasmtime::component::{Component, Type};

use super::docs::Docs;
use super::names::{self, Prefix, identifier, short_name};
use super::schema;
use crate::registry::AnyTool;
use crate::sandbox::shape::definitions::{self, Tools};
use crate::schema::Measure;
use crate::tool::{Definition, Problem, text};

/// The interface that contains a function, if any, and the function's name.
pub(in crate::sandbox) type Export = (Option<String>, String);

struct Function {
    interface: Option<String>,
    name: String,
    signature: ComponentFunc,
}

/// Returns the tools, and the function behind each.
pub(in crate::sandbox::shape) fn describe(
    component: &Component,
    docs: &Docs,
) -> Result<(Vec<Export>, Tools), Problem> {
    let (functions, wasi_exports) = exported_functions(component);
    definitions::check_not_too_many(functions.len())?;
    let (mut kept, mut left_out, mut values) = (Vec::new(), Vec::new(), 0);
    for function in functions {
        match define(&function, docs) {
            Ok(definition) => {
                values += count_values(&definition);
                if values > definitions::MAX_VALUES {
                    return Err(definitions::too_large());
                }
                kept.push((function, definition));
            }
            Err(reason) => {
                left_out.push(format!("`{}`, which {reason}", text::one_line(&function.name, 100)))
            }
        }
    }
    if kept.is_empty() {
        return Err(nothing_to_call(&wasi_exports, &left_out));
    }
    qualify_duplicate_names(&mut kept, Prefix::Interface);
    qualify_duplicate_names(&mut kept, Prefix::PackageAndInterface);
    let (exports, definitions) = kept
        .into_iter()
        .map(|(function, definition)| ((function.interface, function.name), definition))
        .unzip();
    Ok((exports, Tools { definitions, left_out }))
}

/// The JSON values in a definition's schemas, where every 64 bytes of text count as one more.
fn count_values(definition: &Definition) -> usize {
    let schemas = [&definition.schema].into_iter().chain(&definition.traits.output_schema);
    schemas.filter_map(|schema| Measure::of(schema).ok()).map(|size| size.nodes + size.bytes / 64).sum()
}

fn qualify_duplicate_names(tools: &mut [(Function, Definition)], prefix: Prefix) {
    let all_names: Vec<_> = tools.iter().map(|(_, definition)| definition.name.clone()).collect();
    for (function, definition) in tools {
        if let Some(interface) = &function.interface
            && all_names.iter().filter(|name| **name == definition.name).count() > 1
        {
            definition.name = names::qualified(interface, &function.name, prefix);
        }
    }
}

/// Returns the functions that may become tools, and the WASI interfaces that the component exports.
fn exported_functions(component: &Component) -> (Vec<Function>, Vec<String>) {
    let (engine, mut functions, mut wasi_exports) = (component.engine(), Vec::new(), Vec::new());
    for (name, export) in component.component_type().exports(engine) {
        match export.ty {
            _ if name.starts_with("wasi:") => wasi_exports.push(name.to_owned()),
            ComponentItem::ComponentFunc(signature) if name != "wizer-initialize" => {
                functions.push(Function { interface: None, name: name.to_owned(), signature })
            }
            ComponentItem::ComponentInstance(interface) => {
                for (function, export) in interface.exports(engine) {
                    // componentize-py exports the function that it uses to take its snapshot.
                    if let ComponentItem::ComponentFunc(signature) = export.ty
                        && (name, function) != ("exports", "init")
                    {
                        functions.push(Function {
                            interface: Some(name.to_owned()),
                            name: function.to_owned(),
                            signature,
                        });
                    }
                }
            }
            _ => {}
        }
    }
    (functions, wasi_exports)
}

/// The error continues the sentence "a function which ...".
fn define(function: &Function, docs: &Docs) -> Result<Definition, String> {
    if function.name.starts_with('[') {
        return Err("belongs to a resource".into());
    }
    let parameters: Vec<_> = function.signature.params().collect();
    let result = function.signature.results().next();
    let arguments = schema::of_parameters(&parameters)?;
    let data = match &result {
        Some(Type::Result(result)) => {
            // The error type gets no schema, but JSON must be able to represent it.
            result.err().map(|error| schema::of_result(&error)).transpose()?;
            result.ok()
        }
        other => other.clone(),
    };
    let output_schema =
        data.filter(|data| *data != Type::String).map(|data| schema::of_result(&data)).transpose()?;

    let signature = || {
        let parameters: Vec<_> = parameters
            .iter()
            .map(|(name, ty)| format!("{}: {}", identifier(name), schema::wit_name(ty)))
            .collect();
        let result = result.as_ref().map(|ty| format!(" -> {}", schema::wit_name(ty))).unwrap_or_default();
        format!("Calls {}({}){result}", function.name, parameters.join(", "))
    };
    let description = docs
        .find(function.interface.as_deref().map(short_name), &function.name)
        .map_or_else(signature, str::to_owned);
    let mut definition =
        Definition::new(identifier(&function.name), text::clip(&description, 8000), arguments);
    definition.traits.output_schema = output_schema;
    AnyTool::check(&definition).map_err(|problem| format!("cannot be described: {}", problem.message()))?;
    Ok(definition)
}

fn nothing_to_call(wasi_exports: &[String], left_out: &[String]) -> Problem {
    let exports = |interface: &str| wasi_exports.iter().any(|name| name.starts_with(interface));
    let what = match left_out {
        [first, ..] => format!("exports no function that can be a tool; for example, it has {first}"),
        _ if exports("wasi:cli/run") => {
            "is a command with only `run`, and exports no function that can be a tool".to_owned()
        }
        _ if exports("wasi:http/") => {
            "is an HTTP server, and exports no function that can be a tool".to_owned()
        }
        _ => "exports no functions, so it may be cut off or only describe an interface".to_owned(),
    };
    Problem::plugin(
        what,
        "build it as a library that exports functions over plain values, or start from `toolcrib new`",
    )
}
