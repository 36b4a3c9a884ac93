//! Listing and searching folders. Both tools go through `walk`, and can stop and resume at a `position`.

mod gitignore;
mod list;
mod pattern;
mod position;
mod report;
mod scope;
mod search;
#[cfg(test)]
mod tests;
mod walk;
