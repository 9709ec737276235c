//! Compiles what a rule works out once for each neuron of one side.

use std::collections::BTreeSet;

use super::Slot;
use crate::equation::{Expr, Program};
use crate::ir::Rule;
use crate::model::{self, Scope, Side, Var};

/// The one-sided expressions that the synapses read, without repeats.
#[derive(Default)]
pub struct Operands(pub Vec<model::Expr>);

impl Operands {
    pub fn index(&mut self, expression: &model::Expr) -> usize {
        self.0.iter().position(|known| known == expression).unwrap_or_else(|| {
            self.0.push(expression.clone());
            self.0.len() - 1
        })
    }
}

pub struct SideState {
    pub index: usize,
    /// A constant.
    pub initial: model::Expr,
    pub window: Option<u64>,
    pub fleeting: bool,
}

pub struct SidePlan {
    pub link: usize,
    /// Works out the operands that never change.
    pub setup: Program<Slot>,
    /// Starts the means, in step 0.
    pub start: Program<Slot>,
    /// Works out the operands, and advances the states.
    pub step: Program<Slot>,
    /// Advances the states that both sides keep. As a program of its own, it rounds alike on both.
    pub common: Program<Slot>,
    /// Where each operand is afterwards.
    pub operands: Vec<Slot>,
    /// What must be put into `Slot::Rule` before each step.
    pub loads: Vec<Var>,
    pub states: Vec<SideState>,
}

impl SidePlan {
    /// `at_hand` gives the variables that the register file holds anyway.
    pub fn new(
        rule: &Rule,
        side: Side,
        link: usize,
        operands: &Operands,
        at_hand: impl Fn(Var) -> Option<Expr<Slot>>,
    ) -> Self {
        let convert = |expression: &model::Expr| {
            expression.substitute(|var| match var {
                Var::Time => Slot::Time.into(),
                Var::Step => Slot::Step.into(),
                _ => at_hand(var).unwrap_or_else(|| Slot::Rule(link, var).into()),
            })
        };
        let (mut setup, mut start, mut step, mut common) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        let mut slots = Vec::new();
        for (k, operand) in operands.0.iter().enumerate() {
            let (slot, value) = (Slot::Operand(link, k), convert(operand));
            match value.as_var() {
                // What was loaded stays where it is until the synapses have read it.
                Some(loaded @ Slot::Rule(_, var)) if !matches!(var, Var::State(_)) => slots.push(loaded),
                _ => {
                    slots.push(slot);
                    let is_fixed = !operand.reads(|var| !matches!(var, Var::I | Var::J));
                    if is_fixed { setup.push((slot, value)) } else { step.push((slot, value)) }
                }
            }
        }
        let mut states = Vec::new();
        for (&index, state) in
            rule.variables.iter().filter(|(_, state)| [side.into(), Scope::Shared].contains(&state.scope))
        {
            let slot = Slot::Rule(link, Var::State(index));
            start.extend(state.start.as_ref().map(|value| (slot, convert(value))));
            if state.scope == Scope::Shared { &mut common } else { &mut step }.push((
                if state.window.is_some() { Slot::Entering(link, index) } else { slot },
                convert(&state.next),
            ));
            states.push(SideState {
                index,
                initial: state.initial.clone(),
                window: state.window,
                fleeting: state.fleeting,
            });
        }
        let read = step.iter().flat_map(|(_, value)| value.vars()).chain(slots.iter().copied());
        let loads: BTreeSet<Var> = (read
            .filter_map(|slot| if let Slot::Rule(_, var) = slot { Some(var) } else { None }))
        .filter(|var| !matches!(var, Var::State(_) | Var::I | Var::J))
        .collect();
        let [setup, start, step, common] =
            [setup, start, step, common].map(|assignments| Program::new(&assignments));
        Self { link, setup, start, step, common, operands: slots, loads: loads.into_iter().collect(), states }
    }

    pub fn programs(&self) -> [&Program<Slot>; 4] {
        [&self.setup, &self.start, &self.step, &self.common]
    }

    /// All the numbers that these `parameters` give it.
    pub fn constants(&self, parameters: &[f64]) -> impl Iterator<Item = f64> {
        let initial = self.states.iter().filter_map(|state| state.initial.value(parameters));
        self.programs().into_iter().flat_map(|program| program.constants(parameters)).chain(initial)
    }
}
