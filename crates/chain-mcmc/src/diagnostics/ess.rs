//! The effective sample size, by Geyer's initial monotone sequence.

use std::sync::Arc;

use realfft::num_complex::Complex;
use realfft::{ComplexToReal, RealFftPlanner, RealToComplex};

use super::moments;

/// Transforms that give the autocovariances of chains of one length.
pub(super) struct Autocovariance {
    length: usize,
    forward: Arc<dyn RealToComplex<f64>>,
    inverse: Arc<dyn ComplexToReal<f64>>,
}

impl Autocovariance {
    pub(super) fn new(length: usize) -> Self {
        let (mut planner, padded) = (RealFftPlanner::new(), (2 * length).next_power_of_two());
        Self {
            length,
            forward: planner.plan_fft_forward(padded),
            inverse: planner.plan_fft_inverse(padded),
        }
    }

    /// For two or more chains, laid end to end.
    pub(super) fn ess(&self, draws: &[f64]) -> f64 {
        let length = self.length as f64;
        let means: Vec<f64> =
            draws.chunks(self.length).map(|chain| chain.iter().sum::<f64>() / length).collect();
        let covariances = self.mean_over_chains(draws, &means);
        let within = covariances[0] * length / (length - 1.0);
        let overall = covariances[0] + moments(means.into_iter()).1;
        let correlation = |lag: usize| match lag {
            0 => 1.0,
            _ => 1.0 - (within - covariances[lag]) / overall,
        };

        // Sums of two successive correlations are positive and falling, until noise takes over.
        let pair = |lag: usize| correlation(lag) + correlation(lag + 1);
        let (mut lag, mut sum, mut ceiling) = (0, 0.0, f64::INFINITY);
        while lag + 4 < self.length && pair(lag) > 0.0 {
            ceiling = ceiling.min(pair(lag));
            sum += ceiling;
            lag += 2;
        }
        let last = if pair(lag) >= 0.0 { correlation(lag) } else { correlation(lag).max(0.0) };
        let count = draws.len() as f64;
        count / (2.0 * sum - 1.0 + last).max(1.0 / count.log10())
    }

    fn mean_over_chains(&self, draws: &[f64], means: &[f64]) -> Vec<f64> {
        let mut signal = self.forward.make_input_vec();
        let mut spectrum = self.forward.make_output_vec();
        let mut scratch = self.forward.make_scratch_vec();
        let mut power = vec![Complex::ZERO; spectrum.len()];
        for (chain, mean) in draws.chunks(self.length).zip(means) {
            let (centred, padding) = signal.split_at_mut(self.length);
            centred.iter_mut().zip(chain).for_each(|(centred, draw)| *centred = draw - mean);
            padding.fill(0.0);
            self.forward
                .process_with_scratch(&mut signal, &mut spectrum, &mut scratch)
                .expect("the plan made the buffers");
            power.iter_mut().zip(&spectrum).for_each(|(power, term)| power.re += term.norm_sqr());
        }
        self.inverse.process(&mut power, &mut signal).expect("the power spectrum is real");
        let scale = signal.len() as f64 * draws.len() as f64;
        signal.truncate(self.length);
        signal.iter_mut().for_each(|covariance| *covariance /= scale);
        signal
    }
}
