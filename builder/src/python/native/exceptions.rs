//! Removes Emscripten's form of exception handling from a function, because wasmtime does not run it.
//!
//! A throw ends the call, so no handler can ever run. Each `try` becomes a plain block, which leaves
//! the depth of every branch as it was, and its handlers are dropped.

use anyhow::{Context, Result, bail};
use wasm_encoder::InstructionSink;
use wasmparser::{FunctionBody, Operator, OperatorsReader};

const BLOCK: u8 = 0x02;

/// The new index of a function, after the import `on_throw` has been inserted.
pub fn moved(function: u32, on_throw: Option<u32>) -> u32 {
    function + u32::from(on_throw.is_some_and(|inserted| function >= inserted))
}

/// Returns the new body. What does not change is copied as bytes, which is much faster than encoding it.
///
/// # Errors
///
/// If the body is malformed, or uses the newer form of exception handling.
pub fn remove(body: &FunctionBody, on_throw: Option<u32>) -> Result<Vec<u8>> {
    let (original, mut reader) = (body.as_bytes(), body.get_operators_reader()?);
    let position = |reader: &OperatorsReader| reader.original_position() - body.range().start;
    let (mut new, mut copied) = (Vec::with_capacity(original.len()), 0);
    while !reader.eof() {
        let (start, mut replacement) = (position(&reader), Vec::new());
        let mut code = InstructionSink::new(&mut replacement);
        match reader.read()? {
            Operator::Try { .. } => {
                // Only the opcode differs. The block's type follows it.
                replacement.push(BLOCK);
                replacement.extend(&original[start + 1..position(&reader)]);
            }
            Operator::Catch { .. } | Operator::CatchAll => {
                skip_to_end_of_block(&mut reader)?;
                code.end();
            }
            Operator::Delegate { .. } => _ = code.end(),
            Operator::Throw { .. } => {
                _ = code.call(on_throw.context("it throws an unknown tag")?).unreachable()
            }
            Operator::Call { function_index } => _ = code.call(moved(function_index, on_throw)),
            Operator::ReturnCall { function_index } => _ = code.return_call(moved(function_index, on_throw)),
            Operator::RefFunc { function_index } => _ = code.ref_func(moved(function_index, on_throw)),
            Operator::TryTable { .. } | Operator::ThrowRef => {
                bail!("it uses a newer form of exception handling than pyemscripten_2026_0 wheels do")
            }
            _ => continue,
        }
        new.extend_from_slice(&original[copied..start]);
        new.extend_from_slice(&replacement);
        copied = position(&reader);
    }
    new.extend_from_slice(&original[copied..]);
    Ok(new)
}

fn skip_to_end_of_block(reader: &mut OperatorsReader) -> Result<()> {
    let mut depth = 1;
    while depth > 0 {
        match reader.read()? {
            Operator::Block { .. }
            | Operator::Loop { .. }
            | Operator::If { .. }
            | Operator::Try { .. }
            | Operator::TryTable { .. } => depth += 1,
            Operator::End | Operator::Delegate { .. } => depth -= 1,
            _ => {}
        }
    }
    Ok(())
}
