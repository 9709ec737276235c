//! What the weights do in the later half of all that is known of them.

use super::saturation::{Pressed, has_filled_the_bounds};
use super::trajectory::{Cloud, Sample, Trajectory, peak_norm};
use super::{cycle, growth, rest};
use crate::simulation::Probe;

/// The largest root mean square jitter, against the weights' size, around a state that still counts as one.
const WIDEST: f64 = 0.35;
/// Shares of the run's largest norm: one that is next to nothing, and one that only rounding leaves.
const TINY: f64 = 1e-3;
const GONE: f64 = 1e-9;

pub enum Fate {
    /// At zero, or jittering there.
    Zero,
    /// Tiny, and still falling.
    Fading,
    Pressed(Pressed),
    Resting,
    /// With no bound in the way.
    Growing,
    Unknown,
}

pub struct Reading<'a> {
    pub window: Vec<Sample<'a>>,
    pub cloud: Cloud,
    pub fate: Fate,
}

impl<'a> Reading<'a> {
    pub fn new(trajectory: &Trajectory<'a>, probe: Option<&'a Probe>) -> Self {
        let read = |window: Vec<Sample<'a>>| {
            let cloud = Cloud::of(&window);
            Self { fate: fate(trajectory, &window, &cloud), window, cloud }
        };
        let half = read(trajectory.window(probe));
        if probe.is_some() || !matches!(half.fate, Fate::Unknown) || half.swings() {
            return half;
        }
        // Without a probe, only the run's very end can show weights that arrived late.
        let mut ends = [0.25, 0.0625].into_iter().map(|share| read(trajectory.tail(share).to_vec()));
        let has_arrived = |end: &Self| match end.fate {
            Fate::Pressed(_) => end.window.len() >= 4,
            Fate::Resting => end.window.len() >= 32,
            _ => false,
        };
        ends.find(has_arrived).unwrap_or(half)
    }

    pub fn last(&self) -> &Sample<'a> {
        &self.window[self.window.len() - 1]
    }

    /// Whether the weights may be going round a cycle.
    pub fn swings(&self) -> bool {
        matches!(self.fate, Fate::Pressed(_) | Fate::Resting | Fate::Unknown)
            && cycle::swings(&self.window, &self.cloud)
    }
}

fn fate(trajectory: &Trajectory, window: &[Sample], cloud: &Cloud) -> Fate {
    let (late, peak) = (peak_norm(&window[window.len() * 3 / 4..]), peak_norm(&trajectory.samples));
    let is_growing = growth::is_growing(window);
    if late == 0.0 || late <= GONE * peak && !is_growing {
        return Fate::Zero;
    }
    let (is_at_rest, [low, high]) = (rest::is_at_rest(trajectory, window, cloud), trajectory.bounds);
    if (is_at_rest || has_filled_the_bounds(trajectory, window))
        && let Some(pressed) = Pressed::of(window, &cloud.centre, trajectory.bounds)
    {
        match pressed.is_at_zero {
            false => return Fate::Pressed(pressed),
            true if pressed.share == 1.0 && late <= 0.2 * peak => return Fate::Zero,
            true => {}
        }
    }
    // A walk that fills the room between its bounds has found no state either.
    let room = (high - low) / 2.0 * (cloud.centre.len() as f64).sqrt();
    if is_at_rest && cloud.spread <= WIDEST * cloud.size.min(room) {
        Fate::Resting
    } else if is_growing && growth::is_unchecked(window, trajectory.bounds) {
        Fate::Growing
    } else if late <= TINY * peak && is_at_rest {
        Fate::Zero
    } else if late <= TINY * peak && growth::is_falling(window) {
        Fate::Fading
    } else {
        Fate::Unknown
    }
}
