//! A JSON Schema for each WIT type. `docs/foreign-components.md` has the table.

use serde_json::{Map, Value, json};
use wasmtime::component::Type;

use super::names::identifier;

/// The maximum number of types and names in one function, once aliases are expanded. A few lines of
/// WIT can expand to a million.
const MAX_TYPES: usize = 20_000;
/// Long names use more of that budget: one extra unit for every 32 bytes.
const NAME_BYTES: usize = 32;

/// Here and in `of_result`, the error continues the sentence "a function which ...".
pub(super) fn of_parameters(parameters: &[(&str, Type)]) -> Result<Value, String> {
    Writer { is_result: false, budget: MAX_TYPES }.object(parameters.iter().cloned())
}

pub(super) fn of_result(ty: &Type) -> Result<Value, String> {
    Writer { is_result: true, budget: MAX_TYPES }.schema(ty)
}

struct Writer {
    is_result: bool,
    budget: usize,
}

impl Writer {
    fn schema(&mut self, ty: &Type) -> Result<Value, String> {
        let cost = |name: &str| 1 + name.len() / NAME_BYTES;
        let names: usize = match ty {
            Type::Enum(cases) => cases.names().map(cost).sum(),
            Type::Flags(flags) => flags.names().map(cost).sum(),
            Type::Variant(variant) => variant.cases().map(|case| cost(case.name)).sum(),
            Type::Record(record) => record.fields().map(|field| cost(field.name)).sum(),
            _ => 0,
        };
        self.budget = self
            .budget
            .checked_sub(1 + names)
            .ok_or_else(|| format!("has more than {MAX_TYPES} nested types and names"))?;
        let integer = |min: i64, max: u64| json!({"type": "integer", "minimum": min, "maximum": max});
        let verb = if self.is_result { "returns" } else { "takes" };
        Ok(match ty {
            Type::Bool => json!({"type": "boolean"}),
            Type::S8 => integer(i8::MIN.into(), i8::MAX as u64),
            Type::S16 => integer(i16::MIN.into(), i16::MAX as u64),
            Type::S32 => integer(i32::MIN.into(), i32::MAX as u64),
            Type::S64 => integer(i64::MIN, i64::MAX as u64),
            Type::U8 => integer(0, u8::MAX.into()),
            Type::U16 => integer(0, u16::MAX.into()),
            Type::U32 => integer(0, u32::MAX.into()),
            Type::U64 => integer(0, u64::MAX),
            Type::Float32 | Type::Float64 if self.is_result => {
                json!({"anyOf": [{"type": "number"}, {"type": "string", "enum": ["NaN", "Infinity", "-Infinity"]}]})
            }
            Type::Float32 | Type::Float64 => json!({"type": "number"}),
            Type::Char => json!({"type": "string", "minLength": 1, "maxLength": 1}),
            Type::String => json!({"type": "string"}),
            Type::List(list) => json!({"type": "array", "items": self.schema(&list.ty())?}),
            Type::Tuple(tuple) => {
                let items = tuple.types().map(|ty| self.schema(&ty)).collect::<Result<Vec<_>, _>>()?;
                json!({"type": "array", "minItems": items.len(), "maxItems": items.len(), "prefixItems": items})
            }
            Type::Record(record) => self.object(record.fields().map(|field| (field.name, field.ty)))?,
            Type::Enum(cases) => json!({"type": "string", "enum": cases.names().collect::<Value>()}),
            Type::Flags(flags) => {
                json!({"type": "array", "items": {"type": "string", "enum": flags.names().collect::<Value>()}})
            }
            Type::Option(option) => match option.ty() {
                inner @ Type::Option(_) => nullable(self.tagged("some", Some(inner))?),
                inner => nullable(self.schema(&inner)?),
            },
            Type::Result(result) => {
                json!({"anyOf": [self.tagged("ok", result.ok())?, self.tagged("err", result.err())?]})
            }
            Type::Variant(variant) => {
                let bare: Vec<_> =
                    variant.cases().filter(|case| case.ty.is_none()).map(|case| case.name).collect();
                let tagged = variant
                    .cases()
                    .filter(|case| case.ty.is_some())
                    .map(|case| self.tagged(case.name, case.ty));
                let bare = (!bare.is_empty()).then(|| Ok(json!({"type": "string", "enum": bare})));
                json!({"anyOf": bare.into_iter().chain(tagged).collect::<Result<Value, _>>()?})
            }
            Type::Own(_) | Type::Borrow(_) => return Err(format!("{verb} a resource")),
            Type::Stream(_) | Type::Future(_) => return Err(format!("{verb} a stream or a future")),
            _ => return Err(format!("{verb} a type that JSON cannot represent")),
        })
    }

    fn object<'a>(&mut self, fields: impl Iterator<Item = (&'a str, Type)>) -> Result<Value, String> {
        let (mut properties, mut required) = (Map::new(), Vec::new());
        for (name, ty) in fields {
            required.extend((!matches!(ty, Type::Option(_))).then(|| identifier(name)));
            properties.insert(identifier(name), self.schema(&ty)?);
        }
        Ok(
            json!({"type": "object", "properties": properties, "required": required, "additionalProperties": false}),
        )
    }

    fn tagged(&mut self, tag: &str, payload: Option<Type>) -> Result<Value, String> {
        let payload = payload.map_or(Ok(json!({"type": "null"})), |ty| self.schema(&ty))?;
        Ok(
            json!({"type": "object", "properties": {tag: payload}, "required": [tag], "additionalProperties": false}),
        )
    }
}

fn nullable(mut schema: Value) -> Value {
    if let Some(Value::Array(branches)) = schema.get_mut("anyOf") {
        branches.push(json!({"type": "null"}));
        return schema;
    }
    if let Some(Value::Array(options)) = schema.get_mut("enum") {
        options.push(Value::Null);
    }
    schema["type"] = json!([schema["type"], "null"]);
    schema
}

/// A type as WIT writes it. A record's fields and the like are left out, because the schema shows them.
pub(super) fn wit_name(ty: &Type) -> String {
    let or_blank = |ty: Option<Type>| ty.as_ref().map_or("_".to_owned(), wit_name);
    match ty {
        Type::List(list) => format!("list<{}>", wit_name(&list.ty())),
        Type::Option(option) => format!("option<{}>", wit_name(&option.ty())),
        Type::Tuple(tuple) => {
            format!("tuple<{}>", tuple.types().map(|ty| wit_name(&ty)).collect::<Vec<_>>().join(", "))
        }
        Type::Result(result) => format!("result<{}, {}>", or_blank(result.ok()), or_blank(result.err())),
        Type::Record(_) => "record".to_owned(),
        Type::Variant(_) => "variant".to_owned(),
        Type::Enum(_) => "enum".to_owned(),
        Type::Flags(_) => "flags".to_owned(),
        scalar => format!("{scalar:?}").to_lowercase().replace("float", "f"),
    }
}
