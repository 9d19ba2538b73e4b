//! Sweeping lattices that pass through the card's memory: a dispatch for each side of each slab.

use bytemuck::{Pod, Zeroable, bytes_of, cast_slice};
use chain_mcmc::{HardCore, Trace};

use crate::lattices::Lattices;
use crate::program::{Chains, Program, THREADS};
use crate::rounds::{Encoder, RESULT_BYTES, Sweeper};

/// Strips grow only once there are this many, which is twice the threads of the largest cards.
const ENOUGH_STRIPS: usize = 1 << 19;
const LONGEST_STRIP: usize = 8;
/// The first round's dispatches are prepared while the card is idle.
const MAX_SWEEPS: usize = 256;

/// `Half` of `streamed.wgsl`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Half {
    chains: Chains,
    first_band: u32,
    bands: u32,
    bands_above: u32,
    bands_below: u32,
    strip: u32,
    padding: u32,
}

/// One dispatch of a sweep.
struct Part<'a> {
    pipeline: &'a wgpu::ComputePipeline,
    lattices: wgpu::BindGroup,
    half: Half,
    workgroups: u32,
}

/// Its results are a count for each sweep, side, slab and chain.
pub(crate) struct Streamed<'a> {
    model: &'a HardCore,
    chains: usize,
    parts: Vec<Part<'a>>,
    trace: Option<&'a mut Trace>,
}

impl<'a> Streamed<'a> {
    pub fn new(
        model: &'a HardCore,
        program: &'a Program,
        lattices: &Lattices,
        chains: Chains,
        trace: Option<&'a mut Trace>,
    ) -> Self {
        let (slabs, words) = (&lattices.slabs, lattices.tiling.words);
        let mut parts = Vec::new();
        for (side, pipeline) in program.pipelines.iter().enumerate() {
            for (index, slab) in slabs.iter().enumerate() {
                let [above, below] =
                    [index + slabs.len() - 1, index + 1].map(|index| &slabs[index % slabs.len()]);
                let buffers =
                    [(slab, side), (slab, 1 - side), (above, 1 - side), (below, 1 - side)]
                        .map(|(slab, side)| &slab.sides[side]);
                let bands = slab.bands.len();
                let strip =
                    (lattices.chains * bands * words / ENOUGH_STRIPS).clamp(1, LONGEST_STRIP);
                let half = Half {
                    chains,
                    first_band: slab.bands.start as u32,
                    bands: bands as u32,
                    bands_above: above.bands.len() as u32,
                    bands_below: below.bands.len() as u32,
                    strip: strip as u32,
                    padding: 0,
                };
                let workgroups = (bands.div_ceil(strip) * words).div_ceil(THREADS) as u32;
                let lattices = program.bind(Program::LATTICES, &buffers);
                parts.push(Part { pipeline, lattices, half, workgroups });
            }
        }
        Self { model, chains: lattices.chains, parts, trace }
    }

    fn dispatch(&self, pass: &mut wgpu::ComputePass, first: u64, sweep: u64, index: usize) {
        let part = &self.parts[index];
        let mut half = part.half;
        half.chains.sweep += first + sweep;
        half.chains.record = ((sweep as usize * self.parts.len() + index) * self.chains) as u32;
        pass.set_pipeline(part.pipeline);
        pass.set_bind_group(Program::LATTICES, &part.lattices, &[]);
        pass.set_immediates(0, bytes_of(&half));
        pass.dispatch_workgroups(part.workgroups, self.chains as u32, 1);
    }

    fn sweep_bytes(&self) -> usize {
        self.parts.len() * self.chains * size_of::<u32>()
    }
}

impl Sweeper for Streamed<'_> {
    fn longest_round(&self) -> u64 {
        (RESULT_BYTES / self.sweep_bytes()).clamp(1, MAX_SWEEPS) as u64
    }

    fn result_bytes(&self, _first: u64, sweeps: u64) -> usize {
        if self.trace.is_some() { sweeps as usize * self.sweep_bytes() } else { 0 }
    }

    fn encode(&self, first: u64, sweeps: u64, encoder: &mut Encoder) {
        let all =
            (0..sweeps).flat_map(|sweep| (0..self.parts.len()).map(move |part| (sweep, part)));
        if self.parts.len() == 2 {
            encoder.submission(|pass| {
                all.for_each(|(sweep, part)| self.dispatch(pass, first, sweep, part));
            });
        } else {
            // One sweep of many slabs may be too long for a submission.
            for (sweep, part) in all {
                encoder.submission(|pass| self.dispatch(pass, first, sweep, part));
            }
        }
    }

    fn record(&mut self, results: &[u8]) {
        let sweeps = results.chunks(self.sweep_bytes());
        let Some(trace) = &mut self.trace else { return };
        let mut sides = [(); 2].map(|()| vec![0.0; self.chains]);
        let mut values = vec![0.0; self.model.observables() * self.chains];
        for sweep in sweeps {
            for (sums, slabs) in sides.iter_mut().zip(sweep.chunks(sweep.len() / 2)) {
                sums.fill(0.0);
                for counts in cast_slice::<u8, u32>(slabs).chunks(self.chains) {
                    sums.iter_mut().zip(counts).for_each(|(sum, &count)| *sum += f64::from(count));
                }
            }
            self.model.observe([&sides[0], &sides[1]], &mut values);
            trace.record(&values);
        }
    }
}
