//! Work on text that a model does unreliably by itself: counting, comparing, sorting and matching.

mod case;
mod count;
mod diff;
mod lines;
mod pattern;
