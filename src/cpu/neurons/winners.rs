//! Picks the neurons with the highest drives. Of equal ones the first wins.

use crate::cpu::plan::Slot;
use crate::equation::{Offset, RegisterFile, Routine};
use crate::simd::*;

pub struct Winners {
    drive: Routine,
    count: usize,
    drives: Offset,
    flags: Offset,
    /// The neurons that may yet win.
    leaders: Vec<u32>,
}

impl Winners {
    pub fn new(drive: Routine, count: usize, registers: &mut RegisterFile<Slot>) -> Self {
        let (drives, flags) = (registers.offset(Slot::Drive), registers.offset(Slot::Winner));
        Self { drive, count, drives, flags, leaders: Vec::new() }
    }

    pub fn pick(&mut self, registers: &mut RegisterFile<Slot>, rows: usize) {
        registers.run(&self.drive);
        self.leaders.clear();
        let (vectors, drives) = (registers.vectors_at(self.drives), &registers[self.drives]);
        // Most vectors have no drive above the last of the winners so far. Any drive passes a NaN.
        let mut bar = f64::NAN;
        dispatch!(simd => for (vector, first) in vectors.iter().zip((0..rows).step_by(f64::LANES)) {
            let mut lanes = !f64::load(simd, vector).simd_le(bar).to_bitmask() as u8;
            if lanes == 0 {
                continue;
            }
            lanes &= u8::MAX >> (f64::LANES - (rows - first).min(f64::LANES));
            while lanes != 0 {
                self.leaders.push(first as u32 + lanes.trailing_zeros());
                lanes &= lanes - 1;
            }
            if self.leaders.len() >= 2 * self.count {
                bar = self.drop_losers(drives);
            }
        });
        if self.leaders.len() > self.count {
            self.drop_losers(drives);
        }
        let flags = &mut registers[self.flags];
        flags.fill(0.0);
        self.leaders.iter().for_each(|&neuron| flags[neuron as usize] = 1.0);
    }

    /// Leaves `count` of the leaders, and gives the lowest drive among them.
    #[inline(never)]
    fn drop_losers(&mut self, drives: &[f64]) -> f64 {
        // Adding 0 makes -0 tie with 0.
        let drive = |neuron: &u32| drives[*neuron as usize] + 0.0;
        let order = |a: &u32, b: &u32| drive(b).total_cmp(&drive(a)).then(a.cmp(b));
        let lowest = drive(self.leaders.select_nth_unstable_by(self.count - 1, order).1);
        self.leaders.truncate(self.count);
        lowest
    }
}
