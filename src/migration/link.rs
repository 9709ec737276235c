//! One projection: its source's side, and its synapses in each part of the target.

use std::collections::HashMap;
use std::io;
use std::ops::Range;

use super::layout::{Layout, Storage};
use super::reader::{Reader, misfit};
use crate::ir::{
    Accumulation, Address, Axons, Census, Connector, Layer, Program, Quantity, Requirements, Rule, Wiring,
};
use crate::model::{Projection, Scope, Side, Var};

/// The steps whose changes waited together.
const BLOCK: usize = 8;

pub struct Link<'a> {
    index: usize,
    projection: &'a Projection,
    needs: &'a Requirements,
    rule: &'a Rule,
    numbers: &'a [f64],
    axons: Option<&'a Axons>,
    connector: Connector<'a>,
    layout: &'a Layout,
    storage: Storage,
    now: u64,
    /// The number of axons.
    width: usize,
    /// The source's factor `v` of each change that waited.
    waiting: Vec<Vec<f64>>,
    census: Census,
    /// By target and source: each synapse's source, and what it has for itself.
    sources: Vec<u32>,
    own: HashMap<Quantity, Vec<f64>>,
    /// Of the target's side: a list for each step.
    windows: HashMap<usize, Vec<Vec<f64>>>,
}

impl<'a> Link<'a> {
    pub fn new(
        program: &'a Program,
        [population, link]: [usize; 2],
        layer: &'a Layer,
        layout: &'a Layout,
        now: u64,
    ) -> Self {
        let (index, parameters) = (program.structure.incoming[population][link], &layer.points[0]);
        let (projection, axons) = (&parameters.projections[link], program.axons[index].as_deref());
        Self {
            index,
            projection,
            needs: &program.structure.requirements[index],
            rule: &layer.code.rules[link],
            numbers: &parameters.numbers,
            axons,
            connector: Connector::new(projection, program.structure.seed, axons),
            layout,
            storage: layout.storage[link],
            now,
            width: axons.map_or(projection.from.size(), |axons| axons.sources.len()),
            waiting: Vec::new(),
            census: Census::default(),
            sources: Vec::new(),
            own: HashMap::new(),
            windows: HashMap::new(),
        }
    }

    fn address(&self, quantity: Quantity) -> Address {
        Address::Projection(self.index, quantity)
    }

    pub fn read_source(&mut self, reader: &mut Reader) -> io::Result<()> {
        if let Some(axons) = self.axons {
            // The axons with a spike on its way, by the step of its arrival, tell when their sources fired.
            let ([shortest, longest], from) =
                (Axons::delays(self.axons, self.projection), &self.projection.from);
            let lists = (longest - shortest + 1).next_power_of_two();
            for ahead in (0..lists).map(|list| list.wrapping_sub(self.now) & (lists - 1)) {
                for axon in reader.value::<Vec<u32>>()?.into_iter().map(|axon| axon as usize) {
                    let back = f64::from(*axons.delays.get(axon).ok_or_else(misfit)?) - ahead as f64;
                    let neuron = from.range.start + axons.sources[axon] as usize;
                    reader
                        .add(Address::Population(from.population, Quantity::Spikes), &[back, neuron as f64]);
                }
            }
        }
        let padded = (self.width + usize::from(self.needs.clocked && self.storage.packed))
            .max(1)
            .next_multiple_of(self.layout.lanes);
        for _ in (0..self.now as usize % BLOCK).filter(|_| self.storage.defers) {
            self.waiting.push(reader.reals(self.layout.precision, padded)?);
        }
        if self.needs.clocked { self.read_side(reader, Side::Pre, padded, 0..self.width) } else { Ok(()) }
    }

    /// The variables of one side, in registers of `padded` numbers of which some are `used`. Those of both sides are taken from the source's.
    fn read_side(
        &mut self,
        reader: &mut Reader,
        side: Side,
        padded: usize,
        used: Range<usize>,
    ) -> io::Result<()> {
        let variables =
            || self.rule.variables.iter().filter(|(_, it)| [side.into(), Scope::Shared].contains(&it.scope));
        let used =
            |scope| if scope == Scope::Shared { 0..usize::from(side == Side::Pre) } else { used.clone() };
        for (&k, variable) in variables() {
            let values = reader.numbers(padded)?;
            reader.add(self.address(Quantity::RuleVariable(k)), &values[used(variable.scope)]);
        }
        for (k, scope, steps) in variables().filter_map(|(&k, it)| Some((k, it.scope, it.window?))) {
            let (ring, count) = (reader.value::<Vec<f64>>()?, steps.min(self.now));
            reader.numbers::<f64>(padded)?;
            if ring.len() as u64 != count * padded as u64 {
                return Err(misfit());
            }
            let lists = self.windows.entry(k).or_insert_with(|| vec![Vec::new(); count as usize]);
            for (list, step) in lists.iter_mut().zip(self.now - count..) {
                // Each row of the lap before holds the sum of itself and those after it.
                let (row, is_sum) = ((step % steps) as usize * padded, step / steps < self.now / steps);
                let later = |at: usize| ring.get(at + padded).filter(|_| is_sum).unwrap_or(&0.0);
                list.extend(used(scope).map(|neuron| ring[row + neuron] - later(row + neuron)));
            }
        }
        Ok(())
    }

    pub fn read_part(&mut self, reader: &mut Reader, rows: Range<usize>) -> io::Result<()> {
        let (mut wiring, range) = (Wiring::default(), &self.projection.to.range);
        self.connector.wire(rows.clone(), &mut wiring);
        self.census = std::mem::take(&mut self.census).join(&Census::new(rows.clone(), &wiring));
        self.sources.extend(
            wiring.columns.iter().map(|&axon| self.axons.map_or(axon, |it| it.sources[axon as usize])),
        );
        let targets = range.start.clamp(rows.start, rows.end) - rows.start
            ..range.end.clamp(rows.start, rows.end) - rows.start;
        if self.needs.clocked {
            self.read_matrix(reader, &wiring, targets.clone())?;
        } else if self.needs.plastic {
            // The weights lay by axon and then target.
            let mut order: Vec<usize> = (0..wiring.columns.len()).collect();
            order.sort_by_key(|&synapse| wiring.columns[synapse]);
            let stored = reader.reals(self.layout.precision, order.len())?;
            order.into_iter().zip(stored).for_each(|(synapse, weight)| wiring.weights[synapse] = weight);
            self.own.entry(Quantity::Weights).or_default().extend(&wiring.weights);
        }
        // Each part had a copy of what spikes left on the axons.
        let axons = 0..if rows.start == 0 { self.width } else { 0 };
        for (k, trace) in self.rule.traces.iter().enumerate().filter(|(_, trace)| trace.is_kept) {
            let (count, used) = if trace.side == Side::Pre {
                (self.width, axons.clone())
            } else {
                (rows.len(), targets.clone())
            };
            let rate = trace.rate.value(self.numbers).unwrap_or_default().min(1e3);
            let period = 1 << ((300.0 / rate).clamp(1.0, 65_536.0) as u64).ilog2();
            let value = |stored: &f64| match trace.accumulation {
                Accumulation::Age => (self.now as f64 - stored).abs(),
                _ => stored * (-rate * (self.now.saturating_sub(1) % period) as f64).exp(),
            };
            let values: Vec<f64> = reader.numbers(count)?[used].iter().map(value).collect();
            reader.add(self.address(Quantity::Trace(k)), &values);
        }
        if self.projection.short_term.is_some() {
            for &[p, r, latest] in &reader.numbers::<[f64; 3]>(self.width)?[axons] {
                reader.add(self.address(Quantity::ShortTerm), &[p, r, self.now as f64 - latest]);
            }
        }
        Ok(())
    }

    /// The number of vectors in a part's matrix, and each synapse's row and place among their lanes.
    fn places(&self, wiring: &Wiring) -> (usize, Vec<[usize; 2]>) {
        let (lanes, Storage { lanes_are_rows, packed, .. }) = (self.layout.lanes, self.storage);
        let (stride, mut cells, mut places) = (if lanes_are_rows { lanes } else { 1 }, 0, Vec::new());
        for tile in (0..wiring.rows()).step_by(stride).map(|first| first..wiring.rows().min(first + stride)) {
            for (row, (k, synapse)) in
                tile.clone().flat_map(|row| std::iter::repeat(row).zip(wiring.row(row).enumerate()))
            {
                let place = if packed { k } else { wiring.columns[synapse] as usize };
                places.push([row, cells * lanes + row % stride + place * stride]);
            }
            let longest = tile.map(|row| wiring.row(row).len()).max().unwrap_or(0);
            cells += (if packed || longest == 0 { longest } else { self.width }).div_ceil(lanes / stride);
        }
        (cells, places)
    }

    fn read_matrix(&mut self, reader: &mut Reader, wiring: &Wiring, targets: Range<usize>) -> io::Result<()> {
        let (&Layout { precision, lanes, .. }, (cells, places)) = (self.layout, self.places(wiring));
        let (padded, is_full) =
            (wiring.rows().next_multiple_of(lanes), places.len() == wiring.rows() * self.width);
        // For each tile: each waiting step's `u`, the decay, and two extremes.
        let mut terms = Vec::new();
        if self.storage.defers && self.storage.lanes_are_rows && is_full {
            reader.value::<u32>().and_then(|_mode| reader.number::<u64>())?;
            terms = reader.reals(precision, padded * (BLOCK + 3))?;
        }
        let kept = self
            .needs
            .eligibility
            .and_then(|k| self.rule.variables[&k].next.linear_in(Var::State(k))?.0.value(self.numbers));
        let (mut factor, mut owed) = (1.0, Vec::new());
        if kept.is_some_and(|kept| (-1.0 / kept.ln()).abs() >= 2.0) {
            (factor, owed) = (reader.number()?, reader.numbers::<f64>(padded)?);
        }
        if self.needs.product {
            let input = reader.numbers(padded)?;
            reader.add(self.address(Quantity::Input), &input[targets.clone()]);
        }
        if !self.needs.plastic {
            return Ok(());
        }
        self.read_side(reader, Side::Post, padded, targets)?;
        let by_synapse = |stored: Vec<f64>| places.iter().map(|[_, slot]| stored[*slot]).collect::<Vec<_>>();
        let mut weights = by_synapse(reader.reals(precision, cells * lanes)?);
        if self.projection.prune.is_some() {
            let alive = reader.numbers::<u16>(cells)?;
            let alive = places.iter().map(|[_, slot]| f64::from(alive[slot / lanes] >> (slot % lanes) & 1));
            self.own.entry(Quantity::Alive).or_default().extend(alive);
        }
        for (k, _) in self.rule.own_variables() {
            let (stored, [low, high]) =
                (by_synapse(reader.reals(precision, cells * lanes)?), self.projection.bounds);
            for ((weight, [row, _]), eligibility) in
                weights.iter_mut().zip(&places).zip(&stored).filter(|_| !owed.is_empty())
            {
                *weight = (*weight + eligibility * owed[*row]).clamp(low, high);
            }
            self.own
                .entry(Quantity::RuleVariable(k))
                .or_default()
                .extend(stored.iter().map(|value| value * factor));
        }
        for ((weight, [row, _]), &column) in
            weights.iter_mut().zip(&places).zip(&wiring.columns).filter(|_| !terms.is_empty())
        {
            let term = |k: usize| terms[(row / lanes * (BLOCK + 3) + k) * lanes + row % lanes];
            let changes = self.waiting.iter().enumerate().filter(|(k, _)| term(*k) != 0.0);
            *weight += changes.fold(term(BLOCK) * *weight, |sum, (k, v)| sum + term(k) * v[column as usize]);
        }
        self.own.entry(Quantity::Weights).or_default().extend(weights);
        Ok(())
    }

    /// Hands over what had to be gathered from all parts.
    pub fn finish(self, reader: &mut Reader) -> Census {
        let mut order: Vec<usize> = (0..if self.own.is_empty() { 0 } else { self.sources.len() }).collect();
        order.sort_by_key(|&synapse| self.sources[synapse]);
        for (&quantity, values) in &self.own {
            reader.add(
                self.address(quantity),
                &order.iter().map(|&synapse| values[synapse]).collect::<Vec<_>>(),
            );
        }
        self.windows
            .iter()
            .for_each(|(&k, lists)| reader.add(self.address(Quantity::Window(k)), &lists.concat()));
        self.census
    }
}
