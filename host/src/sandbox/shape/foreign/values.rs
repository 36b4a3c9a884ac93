//! Converts JSON to component values and back. Arguments are already validated, so little can fail here.

use serde_json::{Value, json};
use wasmtime::component::{Type, Val};

use super::names::identifier;
use crate::sandbox::shape::value_count::CONTAINER_VALUES;
use crate::schema::invalid;
use crate::tool::Error;

/// Takes each named field out of `object`. A missing one is null, which only an option accepts.
pub(super) fn take_fields<'a>(
    object: &mut Value,
    fields: impl Iterator<Item = (&'a str, Type)>,
) -> Result<Vec<(String, Val)>, Error> {
    let take = |(name, ty): (&str, Type)| {
        let key = identifier(name);
        let value = from_json(object.get_mut(&key).map(Value::take).unwrap_or_default(), &ty);
        Ok((
            name.to_owned(),
            value
                .ok_or_else(|| invalid(format_args!("`{key}`: a value in it is out of its type's range")))?,
        ))
    };
    fields.map(take).collect()
}

fn from_json(mut json: Value, ty: &Type) -> Option<Val> {
    let payload = |json: Value, ty: Option<Type>| {
        ty.map_or(Some(None), |ty| Some(Some(Box::new(from_json(json, &ty)?))))
    };
    Some(match ty {
        Type::Bool => Val::Bool(json.as_bool()?),
        Type::S8 => Val::S8(json.as_i64()?.try_into().ok()?),
        Type::S16 => Val::S16(json.as_i64()?.try_into().ok()?),
        Type::S32 => Val::S32(json.as_i64()?.try_into().ok()?),
        Type::S64 => Val::S64(json.as_i64()?),
        Type::U8 => Val::U8(json.as_u64()?.try_into().ok()?),
        Type::U16 => Val::U16(json.as_u64()?.try_into().ok()?),
        Type::U32 => Val::U32(json.as_u64()?.try_into().ok()?),
        Type::U64 => Val::U64(json.as_u64()?),
        Type::Float32 => Val::Float32(Some(json.as_f64()? as f32).filter(|number| number.is_finite())?),
        Type::Float64 => Val::Float64(json.as_f64()?),
        Type::Char => Val::Char(json.as_str()?.chars().next()?),
        Type::String => Val::String(serde_json::from_value(json).ok()?),
        Type::List(list) => {
            let ty = list.ty();
            Val::List(json.as_array_mut()?.drain(..).map(|item| from_json(item, &ty)).collect::<Option<_>>()?)
        }
        Type::Tuple(tuple) => Val::Tuple(
            json.as_array_mut()?
                .drain(..)
                .zip(tuple.types())
                .map(|(item, ty)| from_json(item, &ty))
                .collect::<Option<_>>()?,
        ),
        Type::Record(record) => {
            Val::Record(take_fields(&mut json, record.fields().map(|field| (field.name, field.ty))).ok()?)
        }
        Type::Enum(_) => Val::Enum(json.as_str()?.to_owned()),
        Type::Flags(_) => Val::Flags(serde_json::from_value(json).ok()?),
        Type::Option(_) if json.is_null() => Val::Option(None),
        Type::Option(option) => match option.ty() {
            inner @ Type::Option(_) => Val::Option(payload(untag(json)?.1, Some(inner))?),
            inner => Val::Option(payload(json, Some(inner))?),
        },
        Type::Result(result) => match untag(json)? {
            (tag, json) if tag == "ok" => Val::Result(Ok(payload(json, result.ok())?)),
            (_, json) => Val::Result(Err(payload(json, result.err())?)),
        },
        Type::Variant(variant) => {
            let (tag, json) = untag(json)?;
            let payload = payload(json, variant.cases().find(|case| case.name == tag)?.ty)?;
            Val::Variant(tag, payload)
        }
        _ => return None,
    })
}

fn untag(json: Value) -> Option<(String, Value)> {
    match json {
        Value::String(tag) => Some((tag, Value::Null)),
        Value::Object(object) => object.into_iter().next(),
        _ => None,
    }
}

/// The bytes of the strings in `value`, with the names of its fields and cases.
pub(super) fn text_size(value: &Val) -> usize {
    match value {
        Val::String(text) | Val::Enum(text) | Val::Variant(text, None) => text.len(),
        Val::List(items) | Val::Tuple(items) => items.iter().map(text_size).sum(),
        Val::Record(fields) => fields.iter().map(|(name, field)| name.len() + text_size(field)).sum(),
        Val::Variant(name, Some(inner)) => name.len() + text_size(inner),
        Val::Option(Some(inner)) | Val::Result(Ok(Some(inner)) | Err(Some(inner))) => text_size(inner),
        Val::Flags(names) => names.iter().map(String::len).sum(),
        _ => 0,
    }
}

/// The number of JSON values that `value` would become.
pub(super) fn count(value: &Val) -> usize {
    match value {
        Val::List(items) | Val::Tuple(items) => CONTAINER_VALUES + items.iter().map(count).sum::<usize>(),
        Val::Record(fields) => CONTAINER_VALUES + fields.iter().map(|(_, field)| count(field)).sum::<usize>(),
        Val::Variant(_, Some(inner))
        | Val::Option(Some(inner))
        | Val::Result(Ok(Some(inner)) | Err(Some(inner))) => CONTAINER_VALUES + count(inner),
        Val::Flags(names) => CONTAINER_VALUES + names.len(),
        Val::Result(_) => CONTAINER_VALUES,
        _ => 1,
    }
}

pub(super) fn to_json(value: Val, ty: &Type) -> Value {
    let payload = |value: Option<Box<Val>>, ty: Option<Type>| {
        value.zip(ty).map_or(Value::Null, |(value, ty)| to_json(*value, &ty))
    };
    match (value, ty) {
        (Val::Bool(flag), _) => flag.into(),
        (Val::S8(number), _) => number.into(),
        (Val::S16(number), _) => number.into(),
        (Val::S32(number), _) => number.into(),
        (Val::S64(number), _) => number.into(),
        (Val::U8(number), _) => number.into(),
        (Val::U16(number), _) => number.into(),
        (Val::U32(number), _) => number.into(),
        (Val::U64(number), _) => number.into(),
        // Converted through its shortest decimal form, so that 0.1 does not become 0.10000000149.
        (Val::Float32(number), _) => float(number.to_string().parse().unwrap_or(f64::NAN)),
        (Val::Float64(number), _) => float(number),
        (Val::Char(character), _) => character.to_string().into(),
        (Val::String(text) | Val::Enum(text) | Val::Variant(text, None), _) => text.into(),
        (Val::Flags(names), _) => names.into(),
        (Val::List(items), Type::List(list)) => {
            let ty = list.ty();
            items.into_iter().map(|item| to_json(item, &ty)).collect()
        }
        (Val::Tuple(items), Type::Tuple(tuple)) => {
            items.into_iter().zip(tuple.types()).map(|(item, ty)| to_json(item, &ty)).collect()
        }
        (Val::Record(fields), Type::Record(record)) => fields
            .into_iter()
            .zip(record.fields())
            .map(|((name, value), field)| (identifier(&name), to_json(value, &field.ty)))
            .collect(),
        (Val::Option(some @ Some(_)), Type::Option(option)) => match option.ty() {
            inner @ Type::Option(_) => json!({"some": payload(some, Some(inner))}),
            inner => payload(some, Some(inner)),
        },
        (Val::Result(Ok(value)), Type::Result(result)) => json!({"ok": payload(value, result.ok())}),
        (Val::Result(Err(value)), Type::Result(result)) => json!({"err": payload(value, result.err())}),
        (Val::Variant(tag, value), Type::Variant(variant)) => {
            let ty = variant.cases().find(|case| case.name == tag).and_then(|case| case.ty);
            json!({tag: payload(value, ty)})
        }
        // This can only be `none`, because a function that uses any other type is not a tool.
        _ => Value::Null,
    }
}

fn float(number: f64) -> Value {
    match number {
        _ if number.is_nan() => "NaN".into(),
        f64::INFINITY => "Infinity".into(),
        f64::NEG_INFINITY => "-Infinity".into(),
        _ => number.into(),
    }
}
