//! The registers of a frame whose lanes are neurons.

use crate::equation::{Expr, Frame, Key, Place, Program};
use crate::model::{self, Var};

/// A link is a layer's incoming projection, by its place among them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Slot {
    Time,
    Step,
    Index,
    Activity,
    Variable(usize),
    /// A variable before this step's spikes reached it, where events read one that they can reach.
    Integrated(usize),
    Parameter(usize),
    /// This step's normal draw for a variable.
    Noise(usize),
    /// A link's `W x`.
    Product(usize),
    /// The whole drive, where winners are picked by it, and 1 for each winner.
    Drive,
    Winner,
    /// What spikes have added to the voltage since it was integrated.
    Jump,
    /// 1 unless refractory.
    Awake,
    Fires,
    /// What the fused membrane takes from a program.
    Forcing,
    Kick,
    Threshold,
    /// What a link's rule reads or keeps.
    Rule(usize, Var),
    /// A one-sided part of a link's rule.
    Operand(usize, usize),
    /// What a link's eligibility has earned, and its weights do not show yet.
    Owed(usize),
    /// What enters the window of a link's state.
    Entering(usize, usize),
}

impl Key for Slot {
    fn is_shared(self) -> bool {
        matches!(self, Self::Time | Self::Step)
    }
}

impl From<Slot> for Expr<Slot> {
    fn from(slot: Slot) -> Self {
        Self::var(slot)
    }
}

/// `expression` with exact edges in time, in which `others` gives all but the time and the step.
pub fn in_slots(expression: &model::Expr, others: impl Fn(Var) -> Expr<Slot>) -> Expr<Slot> {
    as_slots(&expression.with_exact_edges(Var::Time), others)
}

/// As [`in_slots`], for an expression whose edges are exact already.
pub fn as_slots(expression: &model::Expr, others: impl Fn(Var) -> Expr<Slot>) -> Expr<Slot> {
    expression.substitute(|var| match var {
        Var::Time => Slot::Time.into(),
        Var::Step => Slot::Step.into(),
        _ => others(var),
    })
}

/// Keeps the time in a frame, if any of some programs reads it.
#[derive(Clone, Copy, Default)]
pub struct Clock(Option<(Place, Place, f64)>);

impl Clock {
    pub fn new<'a>(
        frame: &mut Frame<Slot>,
        programs: impl IntoIterator<Item = &'a Program<Slot>>,
        dt: f64,
    ) -> Self {
        let is_read =
            programs.into_iter().any(|program| program.reads(Slot::Time) || program.reads(Slot::Step));
        Self(is_read.then(|| (frame.place(Slot::Time), frame.place(Slot::Step), dt)))
    }

    pub fn is_read(&self) -> bool {
        self.0.is_some()
    }

    #[inline(always)]
    pub fn set(&self, frame: &mut Frame<Slot>, step: u64) {
        if let Some((time, number, dt)) = self.0 {
            frame[time][..8].fill(step as f64 * dt);
            frame[number][..8].fill(step as f64);
        }
    }
}
