//! How large a projection is, without wiring it.

use super::{Connect, Delay, Projection, Values, Var};

impl Projection {
    /// The number of synapses; for drawn connections, the expected one. Quick at any size.
    pub fn synapse_count(&self) -> f64 {
        let (from, to) = (&self.from.range, &self.to.range);
        let shared = from.end.min(to.end).saturating_sub(from.start.max(to.start));
        let pairs =
            from.len() as f64 * to.len() as f64 - if self.self_connections { 0.0 } else { shared as f64 };
        match &self.connect {
            Connect::All => pairs,
            Connect::OneToOne if from.start == to.start && !self.self_connections => 0.0,
            Connect::OneToOne => to.len() as f64,
            Connect::Indegree(count) => pairs.min(*count as f64 * to.len() as f64),
            Connect::Pairs(listed) => listed.len() as f64,
            Connect::Probability(chance) => {
                // Steps of two irrational shares spread the samples evenly over all pairs.
                let samples = if chance.as_number().is_some() { 1 } else { 2000 };
                let at = |k: usize, share: f64, size: usize| {
                    ((k as f64 * share + 0.5).fract() * size as f64).floor()
                };
                let chances = (0..samples).map(|k| {
                    chance.evaluate(|var| {
                        if var == Var::I {
                            at(k, 0.754_877_666, to.len())
                        } else {
                            at(k, 0.569_840_291, from.len())
                        }
                    })
                });
                pairs * chances.filter(|chance| *chance > 0.0).map(|chance| chance.min(1.0)).sum::<f64>()
                    / samples as f64
            }
        }
    }

    /// The longest delay in steps, or about that where it is drawn or computed.
    pub fn longest_delay(&self) -> f64 {
        let corners = |size: usize| [0.0, size as f64 / 2.0, size as f64 - 1.0];
        match &self.delay {
            Delay::Steps(steps) => *steps as f64,
            Delay::PerSynapse(Values::Same(steps) | Values::Uniform { high: steps, .. }) => *steps,
            Delay::PerSynapse(Values::List(steps)) => steps.iter().copied().fold(0.0, f64::max),
            Delay::PerSynapse(Values::Normal { mean, std }) => mean + 6.0 * std,
            Delay::PerSynapse(Values::Expr(steps)) => (corners(self.to.size()).into_iter())
                .flat_map(|i| {
                    corners(self.from.size()).map(|j| steps.evaluate(|var| if var == Var::I { i } else { j }))
                })
                .fold(0.0, f64::max),
        }
    }

    /// About the number of distinct pairs of source and delay.
    pub fn axon_count(&self) -> f64 {
        let sources = self.from.size() as f64;
        match self.delay {
            Delay::Steps(_) => sources,
            Delay::PerSynapse(_) => self.synapse_count().min(sources * (self.longest_delay() + 1.0)).max(1.0),
        }
    }
}
