//! All the `unsafe` code.
#![allow(unsafe_code)]

#[cfg(target_os = "linux")]
mod mapped;
mod pages;
mod sparse;

pub use pages::HugePages;
pub(crate) use pages::prefer_huge_pages;
pub(crate) use sparse::sparse_matrix;
