//! Turns differential equations into the change over one step.

use super::Name;
use super::linear::{exponential_integral, noise_factor, tabulate};
use crate::equation::{Expr, Op, Symbol};
use crate::model::Method;

/// The change of a variable over a step: `change`, times `exprel(exponent)` where there is one.
#[derive(Clone)]
pub struct Increment<V> {
    pub change: Expr<V>,
    pub exponent: Option<Expr<V>>,
}

impl<V: Symbol> Increment<V> {
    fn plain(change: Expr<V>) -> Self {
        Self { change, exponent: None }
    }

    /// Exact for the terms that are linear in `variable`. The others keep their values from the start of the step.
    pub fn exponential_euler(derivative: &Expr<V>, variable: V, dt: f64) -> Self {
        let exponent = derivative.coefficient(variable) * dt;
        match exponent.as_number() {
            Some(_) => Self::plain(derivative * (exponent.unary(Op::Exprel) * dt)),
            None => Self { change: derivative * dt, exponent: Some(exponent) },
        }
    }

    pub fn total(&self) -> Expr<V> {
        self.exponent
            .as_ref()
            .map_or_else(|| self.change.clone(), |exponent| &self.change * exponent.unary(Op::Exprel))
    }
}

/// The derivatives of `Name::Variable(0..)`, and the values of the `Name::Parameter`s that they read.
pub struct System<'a> {
    pub derivatives: Vec<Expr<Name>>,
    /// The variables that stand still where `Name::Awake` is 0.
    pub held: &'a [bool],
    /// Exact integration adds its coefficients here, where they differ between neurons.
    pub parameters: &'a mut Vec<Vec<f64>>,
    pub size: usize,
    pub dt: f64,
    pub method: Method,
}

impl System<'_> {
    pub fn increments(&mut self) -> Vec<Increment<Name>> {
        let (stages, dt) = (self.stages(), self.dt);
        let changes = match &stages[..] {
            [only] | [_, only] => only.iter().map(|slope| slope * dt).collect(),
            [a, b, c, d] => {
                (0..a.len()).map(|k| (&a[k] + &d[k] + (&b[k] + &c[k]) * 2.0) * (dt / 6.0)).collect()
            }
            _ if let Some(changes) = self.exact(&self.derivatives.clone()) => self.beside_held(changes),
            _ => {
                let each = self.derivatives.iter().enumerate();
                return each
                    .map(|(k, slope)| Increment::exponential_euler(slope, Name::Variable(k), dt))
                    .collect();
            }
        };
        changes.into_iter().map(Increment::plain).collect()
    }

    /// The slopes at each stage of an explicit method. The exponential methods have none.
    pub fn stages(&self) -> Vec<Vec<Expr<Name>>> {
        let shares: &[f64] = match self.method {
            Method::Exponential | Method::ExponentialEuler => return Vec::new(),
            Method::Euler => return vec![self.derivatives.clone()],
            Method::Rk2 => &[0.5],
            Method::Rk4 => &[0.5, 0.5, 1.0],
        };
        let slope = |(slope, &held): (&Expr<Name>, &bool)| match held {
            true => Expr::from(Name::Awake).select(slope, 0.0),
            false => slope.clone(),
        };
        let mut stages: Vec<Vec<_>> = vec![self.derivatives.iter().zip(self.held).map(slope).collect()];
        for (stage, time) in shares.iter().map(|share| share * self.dt).enumerate() {
            let moved = |name: Name| match name {
                Name::Variable(k) => Expr::var(name) + &stages[stage][k] * time,
                Name::Time => Expr::var(name) + time,
                _ => Expr::var(name),
            };
            stages.push(stages[0].iter().map(|slope| slope.substitute(moved)).collect());
        }
        stages
    }

    /// Whether an explicit method makes a deviation that decays at this `rate` grow instead.
    pub fn is_unstable(&self, rate: &Expr<Name>) -> Expr<Name> {
        let limit = match self.method {
            Method::Exponential | Method::ExponentialEuler => return 0.0.into(),
            Method::Euler | Method::Rk2 => 2.0,
            // The real root of 1 + z/2 + z²/6 + z³/24, at which a step of this method changes nothing.
            Method::Rk4 => 2.785_293_563_405_282,
        };
        rate.binary(Op::Less, -limit / self.dt)
    }

    /// What each variable gets in a step from white noise of unit size on variable `source`:
    /// for each independent normal draw, a factor for each variable. None unless the solution is exact.
    pub fn exact_noise(&mut self, source: usize) -> Option<Vec<Vec<Expr<Name>>>> {
        let (count, dt, matrix) = (self.held.len(), self.dt, self.matrix(&self.derivatives)?);
        let factors = tabulate(&matrix, self.parameters, self.size, |it| noise_factor(it, count, source, dt));
        Some(
            factors.chunks(count).filter(|draw| !draw.iter().all(Expr::is_zero)).map(<[_]>::to_vec).collect(),
        )
    }

    /// A variable that reads a held one has another exact solution while that stands still.
    fn beside_held(&mut self, awake: Vec<Expr<Name>>) -> Vec<Expr<Name>> {
        let each = || self.derivatives.iter().zip(self.held);
        let is_held = |name| matches!(name, Name::Variable(k) if self.held[k]);
        if !each().any(|(derivative, held)| !held && derivative.reads(is_held)) {
            return awake;
        }
        let left: Vec<_> =
            each().map(|(slope, &held)| if held { 0.0.into() } else { slope.clone() }).collect();
        let asleep = self.exact(&left).expect("what is left of a linear system is linear");
        awake
            .iter()
            .zip(asleep)
            .map(|(awake, asleep)| Expr::from(Name::Awake).select(awake, asleep))
            .collect()
    }

    /// `A` of `x' = A x + b`, if the method is to solve that exactly and `A` does not change with time.
    fn matrix(&self, derivatives: &[Expr<Name>]) -> Option<Vec<Expr<Name>>> {
        let variables: Vec<Name> = (0..derivatives.len()).map(Name::Variable).collect();
        let rows = derivatives.iter().map(|slope| slope.linear_in_all(&variables).map(|(row, _)| row));
        let matrix = rows.collect::<Option<Vec<_>>>()?.concat();
        let varies =
            matrix.iter().any(|entry| entry.reads(|name| !matches!(name, Name::Parameter(_) | Name::Index)));
        (self.method == Method::Exponential && !varies).then_some(matrix)
    }

    /// The change is `Q x'`, where `Q` integrates `exp(A t)` over the step.
    fn exact(&mut self, derivatives: &[Expr<Name>]) -> Option<Vec<Expr<Name>>> {
        let (count, dt, matrix) = (derivatives.len(), self.dt, self.matrix(derivatives)?);
        let integral =
            tabulate(&matrix, self.parameters, self.size, |it| exponential_integral(it, count, dt));
        let change = |row: &[Expr<Name>]| {
            let terms = derivatives.iter().zip(row).filter(|(_, factor)| !factor.is_zero());
            terms.fold(Expr::number(0.0), |sum, (slope, factor)| sum + slope * factor)
        };
        Some(integral.chunks(count.max(1)).map(change).collect())
    }
}
