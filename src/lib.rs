//! A simulator of synaptic plasticity in rate and spiking neurons.
//!
//! A [`Study`] is an experiment file that has been checked. [`Study::simulate`] runs it in memory,
//! and [`Study::run`] into a folder with charts and checkpoints, as `hebb run` does.
//!
//! ```
//! let study = hebb::Study::from_text(
//!     r#"
//!     steps = 5000
//!     populations.x = { model = "gaussian", size = 2, correlation = 0.5 }
//!     populations.y = { model = "rate", size = 1 }
//!     projections.w = { from = "x", to = "y", weights = 0.1, rule = { name = "oja", eta = 0.002 } }
//!     "#,
//! )?;
//! let findings = study.simulate()?;
//! let weights = &findings.runs[0].summary.whole.projections["w"];
//! assert_eq!(weights.verdict.regime, hebb::Regime::Converged);
//! assert!((weights.norm - 1.0).abs() < 0.05);
//! # Ok::<(), hebb::Error>(())
//! ```
//!
//! Data flows from [`config`] through [`model`], [`engine`] and [`analysis`] to [`charts`] and [`output`].
//! [`study`] joins them up, and each can be used alone.

pub mod analysis;
pub mod charts;
pub mod cli;
pub mod config;
pub mod engine;
pub mod equation;
pub mod memory;
pub mod model;
pub mod output;
pub mod simd;
pub mod study;

pub use analysis::{Regime, Summary};
pub use config::{Overrides, Tree};
pub use study::{Error, Findings, Options, Study};

#[cfg(doctest)]
#[doc = include_str!("../docs/library.md")]
struct LibraryChapter;
