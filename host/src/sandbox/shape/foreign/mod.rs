//! Components that were never written for toolcrib: each exported function is a tool. `schema`
//! describes the types in JSON, and `values` converts by the same table.

mod docs;
mod schema;
mod values;

use serde_json::Value;
use wasmtime::component::types::{ComponentFunc, ComponentItem};
use wasmtime::component::{Component, Type, Val};

pub(in crate::sandbox) use docs::Docs;

use super::{
    Answer, Call, MAX_DEFINITION_VALUES, MAX_RESULT_VALUES, MAX_TOOLS, Shape, check_output_size, check_size,
    definitions_too_large, too_many_values,
};
use crate::registry::AnyTool;
use crate::sandbox::code::Loaded;
use crate::sandbox::inspect::problem;
use crate::sandbox::instance::Run;
use crate::schema::Measure;
use crate::tool::{Definition, Error, Output, Problem, text};

struct Function {
    interface: Option<String>,
    name: String,
    signature: ComponentFunc,
}

/// A WIT name as a model writes it.
fn identifier(name: &str) -> String {
    name.replace('-', "_")
}

/// `text` of `acme:tools/text@1.0.0`.
fn short_name(interface: &str) -> &str {
    let unversioned = interface.split('@').next().unwrap_or(interface);
    unversioned.rsplit('/').next().unwrap_or(unversioned)
}

impl Function {
    /// Its name as a tool: bare, after its interface's name, or after its package's and version too.
    fn tool_name(&self, precision: usize) -> String {
        let prefix = match (self.interface.as_deref(), precision) {
            (None, _) | (_, 0) => return identifier(&self.name),
            (Some(interface), 1) => short_name(interface),
            (Some(interface), _) => interface,
        };
        format!("{prefix}_{}", self.name).replace(|c: char| !c.is_ascii_alphanumeric(), "_")
    }
}

pub(super) fn describe(
    component: &Component,
    docs: &Docs,
) -> Result<(Shape, Vec<Definition>, Vec<String>), Problem> {
    let (functions, entry_points) = exported_functions(component);
    if functions.len() > MAX_TOOLS {
        check_size(functions.len(), 0)?;
    }
    let (mut kept, mut left_out, mut values) = (Vec::new(), Vec::new(), 0);
    for function in functions {
        match define(&function, docs) {
            Ok(definition) => {
                let schemas = [Some(&definition.schema), definition.traits.output_schema.as_ref()]
                    .into_iter()
                    .flatten();
                values += schemas
                    .filter_map(|schema| Measure::of(schema).ok())
                    .map(|size| size.nodes + size.bytes / 64)
                    .sum::<usize>();
                if values > MAX_DEFINITION_VALUES {
                    return Err(definitions_too_large());
                }
                kept.push((function, definition));
            }
            Err(reason) => {
                left_out.push(format!("`{}`, which {reason}", text::one_line(&function.name, 100)))
            }
        }
    }
    if kept.is_empty() {
        return Err(nothing_to_call(&entry_points, &left_out));
    }
    for precision in [1, 2] {
        let names: Vec<_> = kept.iter().map(|(_, definition)| definition.name.clone()).collect();
        for (function, definition) in &mut kept {
            if names.iter().filter(|name| **name == definition.name).count() > 1 {
                definition.name = function.tool_name(precision);
            }
        }
    }
    let (functions, definitions) = kept
        .into_iter()
        .map(|(function, definition)| ((function.interface, function.name), definition))
        .unzip();
    Ok((Shape::Foreign(functions), definitions, left_out))
}

/// The functions that may be tools, and the WASI interfaces that the component exports.
fn exported_functions(component: &Component) -> (Vec<Function>, Vec<String>) {
    let (engine, mut functions, mut entry_points) = (component.engine(), Vec::new(), Vec::new());
    for (name, export) in component.component_type().exports(engine) {
        match export.ty {
            _ if name.starts_with("wasi:") => entry_points.push(name.to_owned()),
            ComponentItem::ComponentFunc(signature) if name != "wizer-initialize" => {
                functions.push(Function { interface: None, name: name.to_owned(), signature })
            }
            ComponentItem::ComponentInstance(interface) => {
                for (function, export) in interface.exports(engine) {
                    // componentize-py leaves the hook for its own snapshot in what it builds.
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
    (functions, entry_points)
}

fn define(function: &Function, docs: &Docs) -> Result<Definition, String> {
    if function.name.starts_with('[') {
        return Err("belongs to a resource".into());
    }
    let parameters: Vec<_> = function.signature.params().collect();
    let result = function.signature.results().next();
    let arguments = schema::of_parameters(&parameters)?;
    let data = match &result {
        Some(Type::Result(result)) => {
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
            .map(|(name, ty)| format!("{}: {}", identifier(name), schema::spell(ty)))
            .collect();
        let result = result.as_ref().map(|ty| format!(" -> {}", schema::spell(ty))).unwrap_or_default();
        format!("Calls {}({}){result}", function.name, parameters.join(", "))
    };
    let description = docs
        .find(function.interface.as_deref().map(short_name), &function.name)
        .map_or_else(signature, str::to_owned);
    let mut definition = Definition::new(function.tool_name(0), text::clip(&description, 8000), arguments);
    definition.traits.output_schema = output_schema;
    AnyTool::check(&definition).map_err(|problem| format!("cannot be described: {}", problem.message()))?;
    Ok(definition)
}

fn nothing_to_call(entry_points: &[String], left_out: &[String]) -> Problem {
    let exports = |interface: &str| entry_points.iter().any(|name| name.starts_with(interface));
    let what = match left_out {
        [first, ..] => format!("exports no function that can be a tool, only such as {first}"),
        _ if exports("wasi:cli/run") => {
            "is a command with only `run`, and exports no function that can be a tool".to_owned()
        }
        _ if exports("wasi:http/") => {
            "is an HTTP server, and exports no function that can be a tool".to_owned()
        }
        _ => "exports no functions, so it may be cut off or only describe an interface".to_owned(),
    };
    problem(
        what,
        "build it as a library that exports functions over plain values, or start from `toolcrib new`",
    )
}

pub(super) async fn execute(
    run: &mut Run,
    code: &Loaded,
    Call { place, mut arguments, .. }: Call<'_>,
) -> Result<Answer, Error> {
    let max_copy = run.store.data().policy.max_copy();
    // wasmtime counts a whole `Val` for each value that it lifts, even for a byte of a list.
    run.store.set_hostcall_fuel(max_copy.saturating_add(MAX_RESULT_VALUES * size_of::<Val>()));
    let (returned, ty) = run
        .within_limits(&code.instance, async |store, instance| {
            let function = code.functions.get(place).and_then(|index| instance.get_func(&mut *store, index));
            let function = function.ok_or_else(|| wasmtime::format_err!("the function is missing"))?;
            let signature = function.ty(&*store);
            let parameters: Vec<_> = values::fields(&mut arguments, signature.params())?
                .into_iter()
                .map(|(_, value)| value)
                .collect();
            let mut results = vec![Val::Bool(false); signature.results().len()];
            function.call_async(store, &parameters, &mut results).await?;
            Ok((results.pop(), signature.results().next()))
        })
        .await?;

    if returned.as_ref().is_some_and(|value| values::count(value) > MAX_RESULT_VALUES) {
        return Err(too_many_values());
    }
    let output = |value: Option<Val>, ty: Option<Type>| match value.zip(ty) {
        None => Output::default(),
        Some((Val::String(message), _)) => Output::text(message),
        Some((value, ty)) => Output::default().with_data(values::to_json(value, &ty)),
    };
    let mut answer = match (returned, ty) {
        (Some(Val::Result(Ok(value))), Some(Type::Result(ty))) => {
            Ok(output(value.map(|value| *value), ty.ok()))
        }
        (Some(Val::Result(Err(value))), Some(Type::Result(ty))) => {
            Err(output(value.map(|value| *value), ty.err()))
        }
        (value, ty) => Ok(output(value, ty)),
    };
    let (Ok(output) | Err(output)) = &answer;
    let data_size = output.data.as_ref().and_then(|data| Measure::of(data).ok()).map_or(0, |data| data.bytes);
    check_output_size(output.message.as_ref().map_or(0, String::len) + data_size, run)?;
    if let Err(Output { message: message @ None, data: Some(data), .. }) = &mut answer {
        *message = Some(
            text::clip(&data.as_str().map_or_else(|| Value::to_string(data), str::to_owned), 2000)
                .into_owned(),
        );
    }
    Ok(answer)
}
