//! The update of rules that the fused kernel cannot do.

use super::Matrix;
use super::kernel::of_rows;
use crate::engine::plan::{Cell, Interpreted};
use crate::equation::{Access, Frame, Outer, Place, Routine};
use crate::model::Var;
use crate::simd::*;

/// The cells that are taken at a time, so that their random draws stay in the first cache.
const BLOCK: usize = 256;

/// A thread's registers for one rule. The weights, states and sources are read where they lie.
pub struct CellFrame<T: Real> {
    frame: Frame<Cell, T>,
    start: Routine,
    step: Routine,
    /// The operands of the target's side, with their registers; and those of the source's.
    rows: Vec<(usize, Place)>,
    columns: Vec<usize>,
    states: Vec<usize>,
    /// For each `cumsum`, its total over the rows so far.
    sums: Vec<Vec<Line<T>>>,
    draws: Vec<(Var, Vec<Line<T>>)>,
    wide_draws: Vec<f64>,
}

/// What one step of a rule reads.
pub struct CellInputs<'a, C> {
    pub step: u64,
    /// The target's frame, and the places of its operands.
    pub frame: &'a [Line],
    pub rows: &'a [Place],
    /// Gives each operand of the source's side.
    pub columns: C,
    /// This matrix's own.
    pub stream: Stream,
}

impl<T: Real> CellFrame<T> {
    pub fn new(rule: &Interpreted, matrix: &Matrix<T>) -> Self {
        let (mut frame, weight) = (Frame::new(BLOCK), Cell::Own(Var::Weight));
        let (mut rows, mut columns, mut states, mut sums, mut draws) =
            <(Vec<_>, Vec<_>, Vec<_>, Vec<_>, Vec<_>)>::default();
        for &cell in &rule.cells {
            match cell {
                Cell::Row(operand) => rows.push((operand, frame.place(cell))),
                Cell::Column(operand) => columns.push(operand),
                Cell::Own(Var::State(k)) => states.push(k),
                Cell::Own(var @ Var::Cumsum(_)) => sums.push(var),
                Cell::Own(var @ (Var::Uniform(_) | Var::Normal(_))) => draws.push((var, T::zeros(BLOCK))),
                Cell::Own(_) => {}
            }
        }
        let of_columns = if matrix.broadcasts() { Access::Spread } else { Access::Read };
        let outers: Vec<_> = (columns.iter().map(|&operand| (Cell::Column(operand), of_columns)))
            .chain([(weight, Access::Write)])
            .chain(states.iter().map(|&k| (Cell::Own(Var::State(k)), Access::Write)))
            .chain(sums.iter().map(|&sum| (Cell::Own(sum), Access::Write)))
            .chain(draws.iter().map(|&(draw, _)| (Cell::Own(draw), Access::Read)))
            .collect();
        let [start, step] = [&rule.start, &rule.step].map(|program| frame.link_over(program, &outers));
        let sums = vec![T::zeros(lines_for::<T>(matrix.shape.width)); sums.len()];
        Self { frame, start, step, rows, columns, states, sums, draws, wide_draws: Vec::new() }
    }

    /// The random numbers of `count` cells from `first` on.
    fn draw(&mut self, stream: Stream, first: usize, count: usize) {
        let first = (first * T::LANES) as u64;
        self.wide_draws.resize(count * T::LANES, 0.0);
        for (var, lines) in &mut self.draws {
            match *var {
                Var::Uniform(k) => stream.branch(2 * k as u64).fill_uniform(first, &mut self.wide_draws),
                Var::Normal(k) => stream.branch(2 * k as u64 + 1).fill_normal(first, &mut self.wide_draws),
                _ => unreachable!("only these are drawn"),
            }
            T::flat_mut(lines).iter_mut().zip(&self.wide_draws).for_each(|(lane, draw)| *lane = T::of(*draw));
        }
    }
}

impl<T: Real> Matrix<T> {
    /// Leaves the bounds, and the zeros of missing synapses, to the next [`pass`](Self::pass).
    pub fn interpret<'a, C: Fn(usize) -> &'a [Line<T>]>(
        &mut self,
        own: &mut CellFrame<T>,
        inputs: &CellInputs<C>,
    ) {
        own.sums.iter_mut().for_each(|sum| bytemuck::fill_zeroes(sum));
        let broadcasts = self.broadcasts();
        for (tile, cells) in self.shape.tiles() {
            dispatch!(simd => {
                for &(operand, place) in &own.rows {
                    let value = of_rows::<T, _>(simd, self.shape.lanes, tile, inputs.frame, inputs.rows[operand]);
                    T::store(value, &mut own.frame.memory()[place.range().start]);
                }
            });
            for first in cells.clone().step_by(BLOCK) {
                let (count, item) =
                    (BLOCK.min(cells.end - first), self.shape.firsts[tile] + first - cells.start);
                if !own.draws.is_empty() {
                    own.draw(inputs.stream.branch(inputs.step), first, count);
                }
                let columns = own.columns.iter().map(|&operand| match (inputs.columns)(operand) {
                    lines if broadcasts => Outer::Spread(&T::flat(lines)[item..]),
                    lines => Outer::Read(&lines[item..]),
                });
                let states = self.states.iter_mut().filter(|(k, _)| own.states.contains(k));
                let outers = columns
                    .chain([Outer::Write(&mut self.weights[first..])])
                    .chain(states.map(|(_, state)| Outer::Write(&mut state[first..])))
                    .chain(own.sums.iter_mut().map(|sum| Outer::Write(&mut sum[item..])))
                    .chain(own.draws.iter().map(|(_, lines)| Outer::Read(lines)));
                own.frame.run_over(if inputs.step == 0 { &own.start } else { &own.step }, count, outers);
            }
        }
    }
}
