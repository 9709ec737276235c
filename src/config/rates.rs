//! The units of rates of change, and of the noise in them.

use super::Result;
use super::context::Context;
use super::formula::{Term, Time};
use super::tree::Node;
use super::units::Dimension;

impl Context<'_> {
    /// Refuses a rate of change that cannot be per time. `of` is the variable's unit, where it states one.
    pub fn check_rate(&self, node: &Node, rate: &Term, of: Option<Dimension>) -> Result<()> {
        if self.dt.is_none() || self.was_run || of == Some(Dimension::TIME) {
            return Ok(());
        }
        let error = || node.error("is a rate of change, but has a term that is not per time");
        match (rate.timing.time, &rate.timing.bare) {
            (Time::Absent | Time::Number, Some(name)) => Err(error().help(format!(
                "with `dt`, a time constant or a rate needs its unit, as in \"10 ms\" or \"0.1 /s\", and `{name}` has none"
            ))),
            (Time::Absent, None) if of.is_some() => {
                Err(error().help("divide it by a time constant with its unit, such as `10 ms`"))
            }
            _ => Ok(()),
        }
    }

    /// Refuses a strength of white noise that cannot be in the unit `of` its variable per root of time.
    pub fn check_noise(&self, node: &Node, noise: &Term, of: Option<Dimension>) -> Result<()> {
        let wanted = of.map(|unit| unit.times(Dimension::TIME, -0.5));
        let has_root = match noise.timing.time {
            Time::Absent => false,
            Time::Power(power) => power == -0.5 || wanted.is_some_and(|wanted| wanted.time() == power),
            Time::Number | Time::Unknown => true,
        };
        let fits =
            has_root && noise.measure.dimension().zip(wanted).is_none_or(|(found, wanted)| found == wanted);
        if fits || self.dt.is_none() || self.was_run {
            return Ok(());
        }
        Err(node
            .error("is the strength of white noise, so it must be in its variable's unit per root of time")
            .help("`sigma * sqrt(2 / tau)` gives a variable with the time constant `tau` the spread `sigma`"))
    }
}
