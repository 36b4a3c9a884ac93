//! Calls one of a foreign component's functions.

use serde_json::Value;
use wasmtime::component::{Type, Val};

use super::values;
use crate::sandbox::instance::Run;
use crate::sandbox::limits::Limits;
use crate::sandbox::shape::call::{Answer, Call, MAX_RESULT_VALUES, check_output_size, too_many_values};
use crate::sandbox::shape::link::Linked;
use crate::schema::Measure;
use crate::tool::{Error, Output, text};

/// A function's result, with its type.
pub(in crate::sandbox::shape) struct Returned {
    value: Option<Val>,
    ty: Option<Type>,
    /// The memory that the value takes.
    pub size: usize,
}

pub(in crate::sandbox::shape) async fn execute(
    run: &mut Run,
    code: &Linked,
    Call { index, arguments, .. }: &mut Call<'_>,
) -> Result<Returned, Error> {
    let max_copy = run.policy().max_copy();
    // wasmtime charges the size of a `Val` for every value that it copies out, even one byte of a list.
    run.store.set_hostcall_fuel(max_copy.saturating_add(MAX_RESULT_VALUES * size_of::<Val>()));
    let (returned, ty) = run
        .within_limits(&code.instance, async |store, instance| {
            let function =
                code.functions.get(*index).and_then(|export| instance.get_func(&mut *store, export));
            let function = function.ok_or_else(|| wasmtime::format_err!("the function is missing"))?;
            let signature = function.ty(&*store);
            let parameters: Vec<_> = values::take_fields(&mut arguments.fields, signature.params())?
                .into_iter()
                .map(|(_, value)| value)
                .collect();
            let mut results = vec![Val::Bool(false); signature.results().len()];
            function.call_async(store, &parameters, &mut results).await?;
            Ok((results.pop(), signature.results().next()))
        })
        .await?;

    let count = returned.as_ref().map_or(0, values::count);
    if count > MAX_RESULT_VALUES {
        return Err(too_many_values());
    }
    let size = count * size_of::<Val>() + returned.as_ref().map_or(0, values::text_size);
    Ok(Returned { value: returned, ty, size })
}

impl Returned {
    pub fn into_answer(self, limits: &Limits) -> Result<Answer, Error> {
        let output = |value: Option<Val>, ty: Option<Type>| match value.zip(ty) {
            None => Output::default(),
            Some((Val::String(message), _)) => Output::text(message),
            Some((value, ty)) => Output::default().with_data(values::to_json(value, &ty)),
        };
        let mut answer = match (self.value, self.ty) {
            (Some(Val::Result(Ok(value))), Some(Type::Result(ty))) => {
                Ok(output(value.map(|value| *value), ty.ok()))
            }
            (Some(Val::Result(Err(value))), Some(Type::Result(ty))) => {
                Err(output(value.map(|value| *value), ty.err()))
            }
            (value, ty) => Ok(output(value, ty)),
        };
        let (Ok(output) | Err(output)) = &answer;
        let data_size =
            output.data.as_ref().and_then(|data| Measure::of(data).ok()).map_or(0, |data| data.bytes);
        check_output_size(output.message.as_ref().map_or(0, String::len) + data_size, limits)?;
        // A failure needs a message, so an error value that is not text is also shown as JSON.
        if let Err(Output { message: message @ None, data: Some(data), .. }) = &mut answer {
            *message = Some(
                text::clip(&data.as_str().map_or_else(|| Value::to_string(data), str::to_owned), 2000)
                    .into_owned(),
            );
        }
        Ok(answer)
    }
}
