//! Files as people save them, and what must come of each.

mod binary;
mod fitting;
mod formats;
mod graphs;
mod large;
mod lists;
mod sums;
mod support;
mod tables;
mod writing;
