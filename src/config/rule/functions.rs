//! The functions of a rule that keep state, each lifted into one of the rule's lists.

use super::scope::RuleScope;
use crate::config::formula::{Measure, RULE_FUNCTIONS, Scope, Site, Term};
use crate::config::units::Dimension;
use crate::config::{Result, limits};
use crate::equation::Op;
use crate::equation::parse::Syntax;
use crate::model::{Change, Expr, Side, State, Trace, TraceKind, Var, nearest_step};

impl RuleScope<'_> {
    pub fn function(&mut self, name: &str, args: &[Syntax], site: Site) -> Result<Option<Term>> {
        let Some(&name) = RULE_FUNCTIONS.iter().find(|other| other.eq_ignore_ascii_case(name)) else {
            return Ok(None);
        };
        let text: String = site.text().split_whitespace().collect();
        if let Some((_, term)) = self.lifted.iter().find(|(other, _)| *other == text) {
            return Ok(Some(term.clone()));
        }
        let args: Vec<Site> = args.iter().map(|arg| site.inner(arg)).collect();
        let term = match (name, &args[..]) {
            ("rand", []) => return Ok(Some(self.draw(Var::Uniform))),
            ("randn", []) => return Ok(Some(self.draw(Var::Normal))),
            ("mean", [of, rest @ ..]) if rest.len() <= 2 => self.mean(*of, rest, site)?,
            ("delayed", [of, time]) => self.delayed(*of, *time)?,
            ("trace", [side, tau]) => {
                self.tau(*tau).and_then(|tau| self.trace(*side, TraceKind::All { tau }))?
            }
            ("last", [side, tau]) => {
                self.tau(*tau).and_then(|tau| self.trace(*side, TraceKind::Last { tau }))?
            }
            ("since", [side]) => {
                Term { measure: Measure::Loose(Dimension::TIME), ..self.trace(*side, TraceKind::Since)? }
            }
            ("cumsum_post", [of]) => {
                let of = self.summed(*of)?;
                self.rule.cumsums.push(of.expr.clone());
                Term { expr: Var::Cumsum(self.rule.cumsums.len() - 1).into(), ..of }
            }
            _ => return Err(site.error(format!("gives `{name}` the wrong arguments")).help(usage(name))),
        };
        self.lifted.push((text, term.clone()));
        Ok(Some(term))
    }

    fn draw(&mut self, var: fn(usize) -> Var) -> Term {
        self.draws += 1;
        var(self.draws - 1).into()
    }

    /// What a mean, a sum or a delay runs over.
    fn summed(&mut self, site: Site) -> Result<Term> {
        let term = self.lower(site)?;
        if self.draws > 0 && term.expr.reads(|var| matches!(var, Var::Uniform(_) | Var::Normal(_))) {
            return Err(site.error("has a random term inside a mean, sum or delay").help("move it outside"));
        }
        Ok(term)
    }

    /// `rest` is the time constant and the first value, where they are given.
    fn mean(&mut self, of: Site, rest: &[Site], site: Site) -> Result<Term> {
        let term = self.summed(of)?;
        let of = term.expr.clone();
        let change = match (rest.first(), self.window) {
            (Some(&tau), _) => Change::Mean { of, tau: self.tau(tau)? },
            (None, Some(steps)) => {
                self.read_window = true;
                Change::Window { of, steps }
            }
            (None, None) => {
                let tau = self.look_up("tau", site)?.ok_or_else(|| {
                    site.error("has a mean with no time to run over").help("give the rule `tau` or `window`")
                })?;
                Change::Mean { of, tau: self.checked_time(&tau, "time constant", "tau", site)? }
            }
        };
        let initial =
            rest.get(1).map(|&site| self.lower(site).and_then(|term| constant(&term, site.text(), site)));
        self.rule.states.push(State { name: site.text().to_owned(), initial: initial.transpose()?, change });
        Ok(Term { expr: Var::State(self.rule.states.len() - 1).into(), ..term })
    }

    /// The value of `k` steps ago is the sum over the latest `k` steps, less that over the latest `k - 1`.
    fn delayed(&mut self, of: Site, time: Site) -> Result<Term> {
        let (term, steps) = (self.summed(of)?, self.delay_steps(time)?);
        if steps == 0 {
            return Ok(term);
        }
        let [longer, shorter] =
            [steps, steps - 1].map(|steps| self.running_sum(&term.expr, steps, of.text()));
        let is_early = Expr::var(Var::Step).binary(Op::Less, steps as f64 - 0.5);
        Ok(Term { expr: is_early.select(0.0, longer - shorter), ..term })
    }

    fn running_sum(&mut self, of: &Expr, steps: u64, text: &str) -> Expr {
        if steps == 0 {
            return 0.0.into();
        }
        let change = Change::Window { of: of * steps as f64, steps };
        self.rule.states.push(State {
            name: format!("sum({text}, {steps} steps)"),
            initial: Some(0.0),
            change,
        });
        Var::State(self.rule.states.len() - 1).into()
    }

    fn delay_steps(&mut self, site: Site) -> Result<u64> {
        let term = self.lower(site)?;
        let time = constant(&term, site.text(), site)?;
        if time == 0.0 {
            return Ok(0);
        }
        let steps =
            nearest_step(self.checked_time(&term, "delay", site.text(), site)? / self.context.step_length());
        if steps > limits::HISTORY_STEPS as f64 {
            return Err(site.error(format!("has a delay of over {} steps", limits::HISTORY_STEPS)));
        }
        Ok(steps as u64)
    }

    fn trace(&mut self, site: Site, kind: TraceKind) -> Result<Term> {
        let side = match site.syntax.as_name() {
            Some("pre") => Side::Pre,
            Some("post") => Side::Post,
            _ => return Err(site.error("must name a side here: `pre` or `post`")),
        };
        let population = self.host.side(side);
        if !population.spikes() {
            let error =
                site.error(format!("reads the spikes of `{}`, which does not spike", population.name));
            return Err(error.help("a running mean of its activity is `mean(x, tau)` or `mean(y, tau)`"));
        }
        self.rule.traces.push(Trace { side, kind });
        Ok(Var::Trace(self.rule.traces.len() - 1).into())
    }

    fn tau(&mut self, site: Site) -> Result<f64> {
        let term = self.lower(site)?;
        self.checked_time(&term, "time constant", site.text(), site)
    }

    fn checked_time(&self, term: &Term, kind: &str, name: &str, site: Site) -> Result<f64> {
        let time = constant(term, name, site)?;
        let problem = match term.measure.dimension() {
            _ if time <= 0.0 => "is not above 0".into(),
            Some(other) if other != Dimension::TIME => format!("is {other}"),
            None if term.measure == Measure::Bare && self.context.dt.is_some() => "has no unit".into(),
            _ => return Ok(time),
        };
        let example = if self.context.dt.is_some() { Dimension::TIME.example() } else { "100".into() };
        Err(site
            .error(format!("has the {kind} `{name}`, which {problem}"))
            .help(format!("write it like {example}")))
    }
}

fn constant(term: &Term, name: &str, site: Site) -> Result<f64> {
    let number = term.expr.as_number().filter(|number| number.is_finite());
    number.ok_or_else(|| site.error(format!("needs a finite constant where it has `{name}`")))
}

fn usage(name: &str) -> String {
    match name {
        "mean" => "write `mean(e)`, `mean(e, tau)` or `mean(e, tau, first)`".into(),
        "delayed" => "write `delayed(e, time)`".into(),
        "trace" | "last" => format!("write `{name}(pre, tau)` or `{name}(post, tau)`"),
        "since" => "write `since(pre)` or `since(post)`".into(),
        "cumsum_post" => "write `cumsum_post(e)`".into(),
        _ => format!("write `{name}()`"),
    }
}
