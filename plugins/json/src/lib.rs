//! Check, format, query, compare and change JSON.
//!
//! The tools take documents as strings or files, because several model providers do not support an
//! argument whose schema is "any JSON value". A string also keeps its numbers as they are written.

mod diff;
mod editor;
mod filter;
mod format;
mod number;
mod patch;
mod query;
mod source;
mod value;
