//! How a run's work is cut up. All of it follows from the model alone, so that neither threads nor the machine can change a result.

mod layout;
mod limits;
mod steps;

pub use layout::{Layout, Storage, fits_side_by_side};
pub use limits::{beyond_reach, memory_needed};
pub use steps::{depth, period};
