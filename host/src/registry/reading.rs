//! Turns what a caller sent into an object whose memory is counted.

use serde_json::Value;

use crate::admission::{Account, HEAVY, Held, LIGHT, UNCOUNTED_BYTES, json};
use crate::schema::{self, Measure};
use crate::tool::Error;

/// Arguments that are an object, within the limits on size and depth.
pub(super) struct Arguments {
    pub value: Held<Value>,
    pub measure: Measure,
}

/// Like [`read`], for an object that is too small to count, or its text. For anything else, and for any
/// error, it returns `None` and leaves `sent` for [`read`].
pub(super) fn read_small(sent: &mut Value, max_bytes: usize) -> Option<Measure> {
    if let Value::String(text) = sent {
        let is_small = text.len() <= max_bytes.min(UNCOUNTED_BYTES)
            && (text.len() <= json::SHORT || json::parsed_size(text.as_bytes()) <= UNCOUNTED_BYTES);
        *sent = is_small.then(|| schema::decode_arguments(text))?.ok().filter(Value::is_object)?;
    } else if !sent.is_object() || json::size(sent, UNCOUNTED_BYTES) > UNCOUNTED_BYTES {
        return None;
    }
    Measure::of(sent).ok().filter(|measure| measure.bytes <= max_bytes)
}

/// Parses `sent` if it is text, and moves its charge to `account`.
pub(super) async fn read(
    mut sent: Held<Value>,
    account: &Account,
    max_bytes: usize,
) -> Result<Arguments, Error> {
    let too_large = || Error::too_large("the arguments", max_bytes);
    if sent.as_str().is_some_and(|json| json.len() > max_bytes) {
        return Err(too_large());
    }
    let mut charge = account.memory();
    match sent.charge.take() {
        Some(earlier) => charge.force(earlier.amount()),
        None => match json::size(&sent, LIGHT) {
            size @ ..=LIGHT => charge.resize(size).await?,
            _ => {
                let size;
                (size, sent) = account.work(HEAVY, move || (json::size(&sent, usize::MAX), sent)).await?;
                charge.resize(size).await?;
            }
        },
    }
    sent.charge = Some(charge);
    for _ in 0..schema::MAX_ENCODINGS {
        if !sent.is_string() {
            break;
        }
        sent = decode(sent, account).await?;
    }
    let size = sent.size();
    let measure = move || {
        *sent = schema::as_arguments(sent.take())?;
        Measure::of(&sent).map(|measure| Arguments { value: sent, measure })
    };
    let arguments = account.work(size, measure).await?.map_err(schema::invalid)?;
    if arguments.measure.bytes > max_bytes { Err(too_large()) } else { Ok(arguments) }
}

/// Waits for the memory that the parsed text will take, and then parses it.
async fn decode(text: Held<Value>, account: &Account) -> Result<Held<Value>, Error> {
    let length = text.size();
    let estimate = move || (json::parsed_size(text.as_str().unwrap_or_default().as_bytes()), text);
    let (size, mut text) = account.work(length, estimate).await?;
    text.resize(length + size).await?;
    let parse = move || {
        *text = schema::decode_arguments(text.as_str().unwrap_or_default())?;
        text.set_size(size);
        Ok::<_, String>(text)
    };
    account.work(size.max(length), parse).await?.map_err(schema::invalid)
}
