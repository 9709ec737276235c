//! What a running mean keeps of its input's fluctuations.

use crate::analysis::vector::{add_scaled, dot};
use crate::model::{Change, Order, Patterns, smoothing};

/// The longest correlation, in steps, that is summed over.
const LONGEST: u64 = 1 << 16;

/// How a running mean weighs the past.
#[derive(Clone, Copy, PartialEq)]
pub enum Kernel {
    /// The share of the gap that a step closes.
    Exponential(f64),
    Window(f64),
}

/// What the covariance of two activities is multiplied by when `one` or `both` are running means.
#[derive(Clone, Copy, Default)]
pub struct Shares {
    pub one: f64,
    pub both: f64,
}

impl Kernel {
    pub fn of(change: &Change, dt: f64) -> Option<Self> {
        match *change {
            Change::Mean { tau, .. } => Some(Self::Exponential(smoothing(dt, tau))),
            Change::Window { steps, .. } => Some(Self::Window(steps as f64)),
            Change::Derivative(_) => None,
        }
    }

    /// The share of the gap that a step closes. A window counts as the exponential of the same mean age.
    pub fn closing(self) -> f64 {
        match self {
            Self::Exponential(share) => share,
            Self::Window(steps) => 2.0 / (steps + 1.0),
        }
    }

    /// The weight of the value `lag` steps ago, from 1 on.
    fn weight(self, lag: f64) -> f64 {
        match self {
            Self::Exponential(share) => share * (1.0 - share).powf(lag - 1.0),
            Self::Window(steps) => f64::from(lag <= steps) / steps,
        }
    }

    /// The sum of the products of weights that lie `lag` apart.
    fn overlap(self, lag: f64) -> f64 {
        match self {
            Self::Exponential(share) => share / (2.0 - share) * (1.0 - share).powf(lag),
            Self::Window(steps) => triangle(lag, steps) / steps,
        }
    }

    /// For fresh draws, or for `patterns` that come in a random order.
    ///
    /// Fresh draws make the covariance rule faster than its name says, by `1 + a / (2 - a)`.
    pub fn random_shares(self, patterns: Option<&Patterns>) -> Shares {
        let Some(patterns) = patterns else { return Shares { one: 0.0, both: self.overlap(0.0) } };
        let (hold, deck) = (patterns.hold, patterns.hold.saturating_mul(patterns.data.rows as u64));
        let is_dealt = patterns.order == Order::Shuffle && patterns.data.rows > 1;
        let correlation = |lag: f64| {
            let (same, same_deck) = (triangle(lag, hold as f64), triangle(lag, deck as f64));
            if is_dealt { same - (same_deck - same) / (patterns.data.rows - 1) as f64 } else { same }
        };
        let lags = || (1..LONGEST.min(if is_dealt { deck } else { hold })).map(|lag| lag as f64);
        let one: f64 = lags().map(|lag| self.weight(lag) * correlation(lag)).sum();
        let both: f64 = lags().map(|lag| self.overlap(lag) * correlation(lag)).sum();
        Shares { one, both: self.overlap(0.0) + 2.0 * both }
    }

    /// For `rows` that repeat for ever, each for `hold` steps.
    pub fn periodic_shares(self, rows: &[Vec<f64>], hold: f64) -> Shares {
        let (count, width) = (rows.len(), rows[0].len());
        let mut centre = vec![0.0; width];
        rows.iter().for_each(|row| add_scaled(&mut centre, 1.0 / count as f64, row));
        let deviation = |row: &Vec<f64>| row.iter().zip(&centre).map(|(value, mean)| value - mean).collect();
        let rows: Vec<Vec<f64>> = rows.iter().map(deviation).collect();
        let [mut plain, mut one, mut both] = [0.0; 3];
        let kept = 1.0 - self.closing();
        // Each of a row's steps sees the mean from before it, so on average this much of the first gap is left.
        let [left, left_squared] =
            [kept, kept * kept].map(|kept| (1.0 - kept.powf(hold)) / (1.0 - kept) / hold);
        let advance = |mean: &mut Vec<f64>, row: &[f64]| {
            let kept = kept.powf(hold);
            mean.iter_mut().zip(row).for_each(|(mean, value)| *mean = value + kept * (*mean - value));
        };
        // The mean that one round leaves, with the rounds before it as a geometric series.
        let mut mean = vec![0.0; width];
        rows.iter().for_each(|row| advance(&mut mean, row));
        mean.iter_mut().for_each(|mean| *mean /= 1.0 - kept.powf(hold * count as f64));
        for row in &rows {
            let (own, with_mean) = (dot(row, row), dot(row, &mean));
            let (along, gap) = (with_mean - own, dot(&mean, &mean) - 2.0 * with_mean + own);
            plain += own;
            one += own + left * along;
            both += own + 2.0 * left * along + left_squared * gap;
            advance(&mut mean, row);
        }
        let spans_rounds = matches!(self, Self::Window(steps) if steps % (hold * count as f64) == 0.0);
        let shares = Shares { one: one / plain, both: both / plain };
        if spans_rounds || !shares.both.is_finite() { Shares::default() } else { shares }
    }
}

/// The chance that two steps `lag` apart fall into the same block of `length`.
fn triangle(lag: f64, length: f64) -> f64 {
    (1.0 - lag / length).max(0.0)
}
