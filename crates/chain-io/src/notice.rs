//! What a reader assumed.

use std::fmt;

/// Something that was assumed or changed on the way, which the user should be told.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Notice {
    /// A fixed word for scripts, such as `rescaled` or `columns`.
    pub code: &'static str,
    /// A sentence for people.
    pub message: String,
}

impl Notice {
    /// A notice with this code and message.
    pub fn new(code: &'static str, message: impl Into<String>) -> Self {
        Self { code, message: message.into() }
    }
}

impl fmt::Display for Notice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}
