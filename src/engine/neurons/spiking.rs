//! Threshold, reset, refractoriness and background input.

use std::collections::VecDeque;
use std::io;

use super::fading::Fading;
use super::membrane::{FusedMembrane, GROUP};
use crate::engine::archive::{Archive, ensure};
use crate::engine::plan::{NeuronPlan, Slot};
use crate::equation::{CHUNK, Evaluator, Frame, Place};
use crate::simd::*;

pub struct Spiking {
    rows: usize,
    /// For each line, the lanes that are not refractory. `Slot::Awake` says the same to programs.
    awake: Vec<u8>,
    /// Room for the groups of lines in which a neuron may fire.
    active: Vec<u32>,
    flags: Place,
    jump: Place,
    fires: Place,
    /// The step in which each refractory neuron integrates again, soonest first.
    sleepers: VecDeque<(u64, u32)>,
    refractory: u64,
    holds_voltage: bool,
    membrane: Option<FusedMembrane>,
    pub fading: Fading,
    /// Whether no rule reads the receptors as they are stored.
    may_fade: bool,
    /// The variables that a spike resets, and the number that each gets unless there is an evaluator.
    resets: Vec<(Place, f64)>,
    evaluator: Option<Evaluator<Slot>>,
    background: Vec<Place>,
}

impl Spiking {
    pub fn new(rows: usize, may_fade: bool, frame: &mut Frame<Slot>) -> Self {
        let mut spiking = Self {
            rows,
            awake: Vec::new(),
            active: vec![0; frame.lines().div_ceil(GROUP)],
            flags: frame.place(Slot::Awake),
            jump: frame.place(Slot::Jump),
            fires: frame.place(Slot::Fires),
            sleepers: VecDeque::new(),
            refractory: 1,
            holds_voltage: false,
            membrane: None,
            fading: Fading::default(),
            may_fade,
            resets: Vec::new(),
            evaluator: None,
            background: Vec::new(),
        };
        spiking.wake_all(frame);
        spiking
    }

    pub fn configure(&mut self, plan: &NeuronPlan, frame: &mut Frame<Slot>, now: u64) {
        (self.refractory, self.holds_voltage) = (plan.refractory, plan.holds_voltage);
        self.membrane = plan.membrane.as_ref().map(|membrane| FusedMembrane::new(membrane, plan, frame));
        let is_receptor = |slot| matches!(slot, Slot::Variable(1..));
        let is_left_alone =
            plan.reset.iter().all(|(variable, value)| *variable == 0 && !value.reads(is_receptor))
                && plan.variables[1..]
                    .iter()
                    .flat_map(|variable| &variable.initial)
                    .all(|&initial| initial == 0.0);
        self.fading =
            Fading::new(plan.membrane.as_ref(), self.may_fade && is_left_alone, &self.fading, frame, now);
        let values: Vec<_> = plan.reset.iter().map(|(_, value)| value.clone()).collect();
        let resets = plan
            .reset
            .iter()
            .map(|(k, value)| (frame.place(Slot::Variable(*k)), value.as_number().unwrap_or(0.0)));
        self.resets = resets.collect();
        self.evaluator =
            values.iter().any(|value| value.as_number().is_none()).then(|| Evaluator::new(&values));
        self.background = plan.background.iter().map(|input| frame.place(input.slot)).collect();
    }

    pub fn wake_all(&mut self, frame: &mut Frame<Slot>) {
        self.sleepers.clear();
        frame[self.jump].fill(0.0);
        self.mark_sleepers(frame);
    }

    fn mark_sleepers(&mut self, frame: &mut Frame<Slot>) {
        // Padding sleeps for good, so it never fires.
        self.awake = vec![0; frame.lines()];
        (0..self.rows).for_each(|row| self.set_awake(frame, row, true));
        (0..self.sleepers.len()).for_each(|k| self.set_awake(frame, self.sleepers[k].1 as usize, false));
    }

    #[inline(always)]
    fn set_awake(&mut self, frame: &mut Frame<Slot>, row: usize, awake: bool) {
        let (lanes, lane) = (&mut self.awake[row / f64::LANES], row % f64::LANES);
        *lanes = *lanes & !(1 << lane) | u8::from(awake) << lane;
        frame[self.flags][row] = awake.into();
    }

    #[inline(always)]
    pub fn wake(&mut self, frame: &mut Frame<Slot>, step: u64) {
        while let Some((_, row)) = self.sleepers.pop_front_if(|(due, _)| *due <= step) {
            self.set_awake(frame, row as usize, true);
            if self.holds_voltage {
                frame[self.jump][row as usize] = 0.0;
            }
        }
    }

    #[inline(always)]
    pub fn fire<S: Simd>(&mut self, simd: S, frame: &mut Frame<Slot>, fired: &mut Vec<u32>) {
        let count = match &self.membrane {
            Some(membrane) => {
                membrane.step(simd, frame.memory(), &self.fading, &self.awake, &mut self.active)
            }
            None => find_active(simd, frame.lines_at(self.fires), &mut self.active),
        };
        self.fading.step(simd, frame);
        if count > 0 {
            apart(
                simd,
                #[inline(always)]
                move || self.list_firing(simd, frame.memory(), count, fired),
            );
        }
    }

    #[inline(always)]
    fn list_firing<S: Simd>(&self, simd: S, memory: &[Line], groups: usize, fired: &mut Vec<u32>) {
        for first in self.active[..groups].iter().map(|&group| GROUP * group as usize) {
            let mut rows = 0;
            for (k, awake) in self.awake[first..].iter().take(GROUP).enumerate() {
                let lanes = match &self.membrane {
                    Some(membrane) => membrane.above(simd, memory, first + k),
                    None => f64::load(simd, &memory[self.fires.range().start + first + k])
                        .abs()
                        .simd_gt(0.0)
                        .to_bitmask() as u8,
                };
                rows |= u64::from(lanes & awake) << (f64::LANES * k);
            }
            while rows != 0 {
                fired.push((first * f64::LANES) as u32 + rows.trailing_zeros());
                rows &= rows - 1;
            }
        }
    }

    /// The background's part of stage 3. `first` is the neuron in row 0.
    #[inline(always)]
    pub fn add_background(&self, plan: &NeuronPlan, frame: &mut Frame<Slot>, first: usize, step: u64) {
        for (input, place) in plan.background.iter().zip(&self.background) {
            input.counts.add(
                input.stream.branch(step),
                first as u64,
                input.weight * self.fading.boost(input.variable),
                &mut frame.memory()[place.range()],
            );
        }
    }

    /// Stage 5.
    #[inline(never)]
    pub fn reset(&mut self, frame: &mut Frame<Slot>, step: u64, dt: f64, fired: &[u32]) {
        for rows in fired.chunks(CHUNK) {
            if let Some(evaluator) = &mut self.evaluator {
                evaluator.run(rows.len(), |slot, out| match slot {
                    Slot::Time => out.fill(step as f64 * dt),
                    Slot::Step => out.fill(step as f64),
                    _ => {
                        let values = frame.register(slot);
                        out.iter_mut().zip(rows).for_each(|(out, &row)| *out = values[row as usize]);
                    }
                });
            }
            for (k, &row) in rows.iter().enumerate() {
                for (reset, &(place, value)) in self.resets.iter().enumerate() {
                    frame[place][row as usize] =
                        self.evaluator.as_ref().map_or(value, |evaluator| evaluator.output(reset)[k]);
                }
                frame[self.jump][row as usize] = 0.0;
                if self.refractory > 1 {
                    self.set_awake(frame, row as usize, false);
                    self.sleepers.push_back((step + self.refractory, row));
                }
            }
        }
    }

    /// Adds to the first rows' `voltages` the jumps that have reached them.
    pub fn add_jumps(&self, frame: &Frame<Slot>, voltages: &mut [f64]) {
        for ((voltage, jump), awake) in voltages.iter_mut().zip(&frame[self.jump]).zip(&frame[self.flags]) {
            *voltage += if self.holds_voltage && *awake == 0.0 { 0.0 } else { *jump };
        }
    }

    pub fn archive(&mut self, frame: &mut Frame<Slot>, now: u64, archive: &mut Archive) -> io::Result<()> {
        self.fading.go_to(now);
        archive.numbers(&mut frame[self.jump])?;
        archive.value(&mut self.sleepers)?;
        ensure(self.sleepers.iter().all(|(_, row)| (*row as usize) < self.rows))?;
        self.mark_sleepers(frame);
        Ok(())
    }
}

/// Lists the groups of lines in which a condition `fires`, and counts them.
#[inline(always)]
fn find_active<S: Simd>(simd: S, fires: &[Line], active: &mut [u32]) -> usize {
    let mut count = 0;
    for (group, lines) in (0..).zip(fires.chunks(GROUP)) {
        let mut highest = f64::splat(simd, 0.0);
        for line in lines {
            highest = f64::load(simd, line).abs().max(highest);
        }
        active[count] = group;
        count += usize::from(highest.simd_gt(0.0).any_true());
    }
    count
}
