//! Tells the classes of a labelled input apart by a population's responses.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::ir::Signal;
use crate::simulation::Readout;

#[derive(Clone, Serialize, Deserialize)]
pub struct Classifier {
    /// Each neuron's activity or spikes, summed over the presentation so far.
    response: Vec<f64>,
    /// For each class: how often it was shown, and the sum of those responses.
    classes: Vec<(f64, Vec<f64>)>,
    pub readout: Readout,
}

impl Classifier {
    pub fn new(size: usize, classes: usize) -> Self {
        Self {
            response: vec![0.0; size],
            classes: vec![(0.0, Vec::new()); classes],
            readout: Readout::default(),
        }
    }

    pub fn shape(&self) -> [usize; 2] {
        [self.response.len(), self.classes.len()]
    }

    pub fn absorb(
        &mut self,
        steps: Range<u64>,
        signal: &Signal,
        neurons: Range<usize>,
        labels: &[(u64, u32)],
    ) {
        let mut labels = labels.iter().peekable();
        for step in steps {
            match signal.rates() {
                Some(history) => {
                    self.response
                        .iter_mut()
                        .zip(&history.row(step)[neurons.clone()])
                        .for_each(|(sum, value)| *sum += value);
                }
                _ => signal.spikes.at(step).iter().for_each(|&neuron| self.response[neuron as usize] += 1.0),
            }
            if let Some((_, class)) = labels.next_if(|(last, _)| *last == step) {
                self.judge(*class as usize);
            }
        }
    }

    fn judge(&mut self, class: usize) {
        if self.classes[class].0 > 0.0 {
            let seen = self.classes.iter().enumerate().filter(|(_, (count, _))| *count > 0.0);
            let distances = seen.map(|(k, (count, sums))| {
                (
                    k,
                    sums.iter()
                        .zip(&self.response)
                        .map(|(sum, value)| (sum / count - value).powi(2))
                        .sum::<f64>(),
                )
            });
            let nearest = distances.min_by(|a, b| a.1.total_cmp(&b.1)).map(|(k, _)| k);
            self.readout.tested += 1;
            self.readout.right += u64::from(nearest == Some(class));
        }
        let (count, sums) = &mut self.classes[class];
        *count += 1.0;
        sums.resize(self.response.len(), 0.0);
        sums.iter_mut().zip(&mut self.response).for_each(|(sum, value)| *sum += std::mem::take(value));
    }
}
