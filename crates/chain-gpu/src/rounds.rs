//! Keeping a GPU busy with short submissions.
//!
//! A *round* is some sweeps and the copy of their results. While the card runs one, the processor
//! records the results of the one before and prepares the next.

use std::time::{Duration, Instant};

use wgpu::BufferUsages;

use crate::program::Program;
use crate::{Gpu, Result};

/// Rounds are kept between these lengths. Desktops reset a card that is busy for two seconds.
const LENGTHS: [Duration; 2] = [Duration::from_millis(20), Duration::from_millis(100)];
/// About the most results that a round may have.
pub(crate) const RESULT_BYTES: usize = 4 << 20;

/// A way of sweeping. Sweeps are counted from the start of [`Rounds::run`].
pub(crate) trait Sweeper {
    /// The most sweeps in a round.
    fn longest_round(&self) -> u64;

    /// The size of the results of a round, which is 0 if nothing is counted.
    fn result_bytes(&self, first: u64, sweeps: u64) -> usize;

    /// Adds the dispatches of a round.
    fn encode(&self, first: u64, sweeps: u64, encoder: &mut Encoder);

    /// Takes the results of a round.
    fn record(&mut self, results: &[u8]);
}

/// The commands of a round.
pub(crate) struct Encoder<'a> {
    device: &'a wgpu::Device,
    common: wgpu::BindGroup,
    submissions: Vec<wgpu::CommandBuffer>,
}

impl Encoder<'_> {
    /// Adds a submission, in which the model and the results are bound.
    pub fn submission(&mut self, dispatch: impl FnOnce(&mut wgpu::ComputePass)) {
        let mut encoder = self.device.create_command_encoder(&Default::default());
        let mut pass = encoder.begin_compute_pass(&Default::default());
        pass.set_bind_group(Program::COMMON, &self.common, &[]);
        dispatch(&mut pass);
        drop(pass);
        self.submissions.push(encoder.finish());
    }
}

/// How many sweeps make a round. It follows the card's speed, and has no effect on any result.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Pace(u64);

impl Pace {
    /// A pace that is safe on any card, for sweeps of so many draws from the generator.
    pub fn cautious(draws: u64) -> Self {
        const FIRST_DRAWS: u64 = 1 << 20;
        Self((FIRST_DRAWS / draws).max(1))
    }

    fn learn(&mut self, sweeps: u64, taken: Duration) {
        if taken < LENGTHS[0] {
            self.0 = self.0.max(2 * sweeps);
        } else if taken > LENGTHS[1] {
            self.0 = self.0.min(sweeps.div_ceil(2));
        }
    }
}

/// What the rounds of one kernel share.
#[derive(Debug)]
pub(crate) struct Rounds {
    pub gpu: Gpu,
    pub program: Program,
    pub model: wgpu::Buffer,
}

struct Running {
    sweeps: u64,
    results: Option<wgpu::Buffer>,
    since: Instant,
}

impl Rounds {
    pub fn run(&self, sweeper: &mut impl Sweeper, sweeps: u64, pace: &mut Pace) -> Result<()> {
        let (mut submitted, mut running) = (0, None);
        while submitted < sweeps || running.is_some() {
            let length = pace.0.min(sweeper.longest_round()).min(sweeps - submitted);
            let next =
                (length > 0).then(|| self.prepare(sweeper, submitted, length)).transpose()?;
            let done = running.take().map(|round| self.finish(round, pace)).transpose()?;
            if let Some((commands, results)) = next {
                running = Some(Running { sweeps: length, results, since: Instant::now() });
                self.gpu.submit(commands)?;
                submitted += length;
            }
            if let Some(results) = done.flatten() {
                sweeper.record(&results);
            }
        }
        Ok(())
    }

    /// The commands of a round, and the buffer from which its results can then be read.
    fn prepare(
        &self,
        sweeper: &impl Sweeper,
        first: u64,
        sweeps: u64,
    ) -> Result<(Vec<wgpu::CommandBuffer>, Option<wgpu::Buffer>)> {
        /// A binding must hold an element, even if none is written.
        const LEAST_BYTES: usize = 64;
        let (gpu, bytes) = (&self.gpu, sweeper.result_bytes(first, sweeps));
        let usage = BufferUsages::STORAGE | BufferUsages::COPY_SRC;
        let results = gpu.buffer(bytes.max(LEAST_BYTES), usage)?;
        let copy = (bytes > 0).then(|| gpu.readable_buffer(bytes)).transpose()?;
        let commands = gpu.checked(|| {
            let common = self.program.bind(Program::COMMON, &[&self.model, &results]);
            let mut encoder = Encoder { device: gpu.device(), common, submissions: Vec::new() };
            sweeper.encode(first, sweeps, &mut encoder);
            if let Some(copy) = &copy {
                let mut copying = gpu.device().create_command_encoder(&Default::default());
                copying.copy_buffer_to_buffer(&results, 0, copy, 0, copy.size());
                encoder.submissions.push(copying.finish());
            }
            encoder.submissions
        })?;
        Ok((commands, copy))
    }

    fn finish(&self, round: Running, pace: &mut Pace) -> Result<Option<wgpu::BufferView>> {
        let results = match &round.results {
            Some(buffer) => Some(self.gpu.read(buffer)?),
            None => self.gpu.wait().map(|()| None)?,
        };
        pace.learn(round.sweeps, round.since.elapsed());
        Ok(results)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rounds_settle_at_a_safe_length_from_either_side() {
        for (start, sweep) in [(1, Duration::from_micros(3)), (4096, Duration::from_millis(7))] {
            let mut pace = Pace(start);
            let length = |pace: Pace| sweep * pace.0 as u32;
            (0..20).for_each(|_| pace.learn(pace.0, length(pace)));
            assert!((LENGTHS[0]..=LENGTHS[1]).contains(&length(pace)), "{pace:?}");
        }
    }
}
