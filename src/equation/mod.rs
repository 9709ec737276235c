//! Expressions, their algebra, and the programs that run them.

mod algebra;
mod edges;
mod evaluator;
mod expr;
mod factor;
mod frame;
mod interpreter;
mod machine;
mod op;
pub mod parse;
mod program;
mod routine;

pub use evaluator::{CHUNK, Evaluator};
pub use expr::{Expr, Node, Symbol};
pub use factor::{Sides, Term};
pub use frame::{Frame, Place};
pub use interpreter::Outer;
pub use op::Op;
pub use program::{Key, Program};
pub use routine::{Access, Routine};
