//! Keeping names as text in a spreadsheet.
//!
//! A cell that starts with `=`, `+`, `-` or `@` is run as a formula, and readers trim spaces. We
//! write such a name behind an apostrophe, and take the apostrophe off when reading.

/// Whether `name` must be written behind an apostrophe.
pub(crate) fn needs_guard(name: &str) -> bool {
    // Apostrophes of the name's own are looked past, or they would be taken for the guard.
    let name = name.trim_start_matches('\'');
    let is_plain_number = |digits: &str| {
        !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.')
    };
    name.starts_with(['=', '+', '@'])
        || name.strip_prefix('-').is_some_and(|rest| !is_plain_number(rest))
        || name.starts_with(char::is_whitespace)
        || name.ends_with(char::is_whitespace)
}

/// The name behind the apostrophe, if `cell` is guarded.
#[inline]
pub(crate) fn unguarded(cell: &str) -> Option<&str> {
    cell.strip_prefix('\'').filter(|name| needs_guard(name))
}
