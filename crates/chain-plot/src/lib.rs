//! Pictures as SVG text. A [`Plot`] has a title, two labelled [`Axis`] and some [`Series`]. A
//! [`Diagram`] has nodes in framed groups, and labelled arrows.
//!
//! No font is loaded: room for text is judged from its characters. Every label may be a user's
//! text, and stays text.
//!
//! ```
//! use chain_plot::{Axis, Plot, Series};
//!
//! let halving = (0..20).map(|step| (f64::from(step), 0.5f64.powi(step)));
//! let svg = Plot::new("Convergence", Axis::whole("step"), Axis::log("distance"))
//!     .with(Series::line("found", halving))
//!     .with(Series::level("target", 0.01))
//!     .to_svg();
//! assert!(svg.contains("Convergence"));
//! ```

mod axis;
mod diagram;
mod label;
mod palette;
mod plot;
mod render;

pub use axis::Axis;
pub use diagram::Diagram;
pub use label::{harmless, shorten};
pub use plot::{Plot, Series};
pub use render::stack;
