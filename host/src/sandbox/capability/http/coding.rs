//! Decodes a compressed response.

use std::io::{self, Read};

use bytes::Bytes;
use flate2::read::{DeflateDecoder, MultiGzDecoder, ZlibDecoder};
use http::header::{ACCEPT_ENCODING, CONTENT_ENCODING, CONTENT_LENGTH};
use http::{HeaderMap, HeaderName, Response, StatusCode};

use super::message::{Failure, MAX_BODY};
use crate::admission::{Account, HEAVY};

/// The maximum number of codings that are undone for one response. Each may expand to `MAX_BODY`.
const MAX_CODINGS: usize = 3;
/// Most bodies fit in the first of these sizes, and need not wait for the memory that the largest takes.
const ATTEMPTS: [usize; 2] = [1 << 20, MAX_BODY];
const KNOWN: [&str; 4] = ["gzip", "deflate", "br", "zstd"];

/// The content codings of a response, in the order in which the server applied them.
pub(super) fn codings(response: &Response<Bytes>) -> Vec<String> {
    let is_real = |coding: &String| coding != "identity" && !response.body().is_empty();
    items(response.headers(), CONTENT_ENCODING).filter(is_real).collect()
}

/// The codings that a request's headers ask for.
pub(super) struct Accepted(Vec<String>);

impl Accepted {
    pub fn by(headers: &HeaderMap) -> Accepted {
        let wanted = items(headers, ACCEPT_ENCODING).filter_map(|item| {
            let (name, weight) = item.split_once(';').unwrap_or((&item, ""));
            let is_refused = weight.trim().trim_start_matches("q=").parse() == Ok(0.0);
            (!is_refused).then(|| name.trim().to_owned())
        });
        Accepted(wanted.collect())
    }

    pub fn covers(&self, response: &Response<Bytes>) -> bool {
        codings(response).iter().all(|coding| self.0.iter().any(|name| name == coding || name == "*"))
    }
}

fn items(headers: &HeaderMap, name: HeaderName) -> impl Iterator<Item = String> {
    let lists = headers.get_all(name).into_iter().map(|value| String::from_utf8_lossy(value.as_bytes()));
    let item = |text: &str| text.trim().to_ascii_lowercase().replace("x-gzip", "gzip");
    lists.flat_map(move |list| Vec::from_iter(list.split(',').map(item))).filter(|item| !item.is_empty())
}

/// Returns the response with its plain body. One that cannot be decoded, because its coding is unknown
/// or it is only a range, is returned as it is.
pub(super) async fn decode(response: Response<Bytes>, account: &Account) -> Result<Response<Bytes>, Failure> {
    let codings = codings(&response);
    let is_known = codings.iter().all(|coding| KNOWN.contains(&coding.as_str()));
    if codings.is_empty() || !is_known || response.status() == StatusCode::PARTIAL_CONTENT {
        return Ok(response);
    }
    if codings.len() > MAX_CODINGS {
        return Err(Failure::Failed(format!(
            "the response exceeded the limit of {MAX_CODINGS} content codings"
        )));
    }
    let (mut head, mut body) = response.into_parts();
    for coding in codings.into_iter().rev() {
        body = undo(coding, body, account).await?;
    }
    head.headers.remove(CONTENT_ENCODING);
    head.headers.insert(CONTENT_LENGTH, body.len().into());
    Ok(Response::from_parts(head, body))
}

async fn undo(coding: String, body: Bytes, account: &Account) -> Result<Bytes, Failure> {
    for limit in ATTEMPTS {
        let (own_coding, body, mut charge) = (coding.clone(), body.clone(), account.memory());
        // The decoder's window holds a second copy.
        charge.resize(2 * limit).await?;
        let expand = move || expand(&own_coding, &body, limit).map(|plain| charge.hold(plain));
        let invalid = |error| Failure::Failed(format!("the response's body is not valid {coding}: {error}"));
        let plain = account.untimed_work(HEAVY, expand).await?.map_err(invalid)?;
        if plain.len() <= limit {
            return Ok(plain);
        }
    }
    Err(Failure::body_too_large("decoded response"))
}

/// Stops one byte past `limit`.
fn expand(coding: &str, mut body: &[u8], limit: usize) -> io::Result<Vec<u8>> {
    let mut plain = Vec::new();
    let read = |decoder: &mut dyn Read, plain: &mut Vec<u8>| {
        decoder.take((limit + 1 - plain.len()) as u64).read_to_end(plain).map(drop)
    };
    match (coding, body.first()) {
        ("gzip", _) => read(&mut MultiGzDecoder::new(body), &mut plain)?,
        // Some servers leave out the zlib header, whose first byte always ends in 8.
        ("deflate", Some(first)) if first & 0x0f != 8 => read(&mut DeflateDecoder::new(body), &mut plain)?,
        ("deflate", _) => read(&mut ZlibDecoder::new(body), &mut plain)?,
        // This extension is not part of HTTP's `br`, and would let a server demand a window of 1 GiB.
        ("br", Some(0x11)) => return Err(io::Error::other("it uses a large window")),
        ("br", _) => read(&mut brotli_decompressor::Decompressor::new(body, 4096), &mut plain)?,
        // The zstd decoder reads one frame, and a body may have several.
        _ => {
            while !body.is_empty() && plain.len() <= limit {
                let frame = ruzstd::decoding::StreamingDecoder::new(&mut body);
                read(&mut frame.map_err(io::Error::other)?, &mut plain)?;
            }
        }
    }
    Ok(plain)
}
