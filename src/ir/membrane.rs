//! Recognises the commonest form of spiking neuron, for which a back end may have a kernel.

use super::Name;
use super::integrate::Increment;
use crate::equation::{Expr, Node, Op};

/// A voltage that is linear in itself and in each of some decaying receptors `g`:
/// `v += B + A v`, with `A = leak + Σ shunt g` and `B = forcing + Σ current g`.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Membrane {
    /// This and each receptor's `[shunt, current, decay]` are constants.
    pub leak: Expr<Name>,
    pub receptors: Vec<[Expr<Name>; 3]>,
    /// Whether the change is multiplied by `exprel(A)`, and the noise by `sqrt(exprel(2 A))`.
    /// If not, an `A` below -2 is unstable, and makes the voltage NaN.
    pub exponential: bool,
    pub forcing: Expr<Name>,
    pub noise: Option<Expr<Name>>,
    pub threshold: Expr<Name>,
}

impl Membrane {
    pub(super) fn recognise(
        increments: &[Increment<Name>],
        noise: &Expr<Name>,
        condition: &Expr<Name>,
    ) -> Option<Self> {
        let (voltage, others) = increments.split_first()?;
        let names: Vec<Name> = (1..increments.len()).map(Name::Variable).collect();
        let (slope, rest) = voltage.change.linear_in(Name::Variable(0))?;
        let ((shunts, leak), (currents, forcing)) =
            (slope.linear_in_all(&names)?, rest.linear_in_all(&names)?);
        let receptors = others.iter().enumerate().map(|(k, receptor)| {
            let (loss, _) = receptor.total().linear_in(names[k]).filter(|(_, rest)| rest.is_zero())?;
            Some([shunts[k].clone(), currents[k].clone(), loss + 1.0])
                .filter(|all| all.iter().all(Expr::is_constant))
        });
        let is_plain = leak.is_constant() && !noise.reads(|name| matches!(name, Name::Variable(_)));
        is_plain.then_some(Self {
            leak,
            receptors: receptors.collect::<Option<_>>()?,
            exponential: voltage.exponent.is_some(),
            forcing,
            noise: Some(noise.clone()).filter(|noise| !noise.is_zero()),
            threshold: threshold(condition)?,
        })
    }

    pub(super) fn expressions(&mut self) -> impl Iterator<Item = &mut Expr<Name>> {
        let single = [&mut self.leak, &mut self.forcing, &mut self.threshold];
        single.into_iter().chain(self.receptors.iter_mut().flatten()).chain(&mut self.noise)
    }
}

/// What the voltage must exceed, if that is all that `condition` asks.
fn threshold(condition: &Expr<Name>) -> Option<Expr<Name>> {
    let Node::Apply(op, args) = condition.node() else { return None };
    let [level, voltage] = &args[..] else { return None };
    if voltage.as_var() != Some(Name::Variable(0)) || level.reads(|name| matches!(name, Name::Variable(_))) {
        return None;
    }
    match op {
        Op::Less => Some(level.clone()),
        Op::LessEqual => level.as_number().map(|level| level.next_down().into()),
        _ => None,
    }
}
