//! The forms that an answer takes.

pub mod json;
pub mod progress;
pub mod report;
pub mod target;
pub mod terminal;
pub mod text;
