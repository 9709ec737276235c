//! Finds the step of an overflow that was noticed only at the next sample.
//!
//! Steps are not checked one by one, since that would cost as much as the step.
//! But a run is repeatable, so it can be run again and the step be bisected.

use std::io;

use super::archive::Archive;
use super::run::Run;
use super::{Detail, Overflow};

/// A `point` of `broken`, run up to just before its overflow, which came after step `good` and by step `bad`.
pub fn trace_back(broken: &Run, point: usize, [good, bad]: [u64; 2]) -> (Run, Overflow) {
    let again = |detail, limit| Run::new(vec![broken.points[point].clone()], detail, broken.edition, limit);
    let traced = bisect(again(Detail::Sweep, u64::MAX), good, bad).and_then(|overflow| {
        // Its samples are now spread over the steps that there were.
        let mut run = again(broken.detail, overflow.step);
        run.advance(overflow.step, &mut ())?;
        Ok((run, overflow))
    });
    traced.expect("a run's own state, kept in memory, always loads")
}

fn bisect(mut run: Run, mut good: u64, mut bad: u64) -> io::Result<Overflow> {
    run.advance(good, &mut ())?;
    run.enter_phase();
    let mut saved = Vec::new();
    while bad - good > 1 {
        if saved.is_empty() {
            run.archive(&mut Archive::Save(&mut saved))?;
        }
        run.advance(good + (bad - good) / 2, &mut ())?;
        if run.overflow(0).is_some() {
            bad = run.state.now.max(good + 1);
            run.archive(&mut Archive::Load(&mut saved.as_slice()))?;
        } else {
            good = run.state.now;
            saved.clear();
        }
    }
    run.advance(bad, &mut ())?;
    Ok(run.overflow(0).unwrap_or(Overflow { step: good, projections: Vec::new(), populations: Vec::new() }))
}
