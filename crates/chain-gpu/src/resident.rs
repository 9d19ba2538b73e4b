//! Sweeping lattices that fit in workgroup memory, many times in one dispatch.
//!
//! Thousands of these make counts faster than the processor could take them, so the card also
//! sums the trace's batches.

use bytemuck::{Pod, Zeroable, bytes_of, cast_slice};
use chain_mcmc::{HardCore, Trace};

use crate::lattices::Lattices;
use crate::program::{Chains, Program, THREADS};
use crate::rounds::{Encoder, RESULT_BYTES, Sweeper};
use crate::tiling::Tiling;

/// The most sweeps in a dispatch. Mesa's software driver silently ends a shader's loops after 65535
/// turns in all, and a sweep takes up to about 60.
const MAX_STAY: u64 = 512;

/// Whether one workgroup can hold the lattice.
pub(crate) fn fits(tiling: Tiling) -> bool {
    tiling.tiles() <= THREADS
}

/// `Stay` of `resident.wgsl`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Stay {
    chains: Chains,
    sweeps: u32,
    left_in_batch: u32,
    batch: u32,
    padding: u32,
}

impl Stay {
    /// How many records it writes for each chain.
    fn records(&self) -> u32 {
        self.chains.counting * (1 + (self.sweeps - self.left_in_batch).div_ceil(self.batch))
    }
}

/// `Record` of `resident.wgsl`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Record {
    sweeps: u32,
    last: [u16; 2],
    occupied: u32,
    difference: u32,
    square: [u32; 2],
    fourth: [u32; 4],
}

impl Record {
    fn sums(&self) -> [u128; 4] {
        let join =
            |digits: &[u32]| digits.iter().rfold(0, |sum, &low| (sum << 16) + u128::from(low));
        [self.occupied.into(), self.difference.into(), join(&self.square), join(&self.fourth)]
    }
}

/// The sweeps of a batch that has not ended. They are summed as integers, and given to the trace
/// only at its end, so that no rounding depends on where dispatches end.
#[derive(Debug, Default)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct OpenBatch {
    sweeps: u64,
    /// For each chain: the occupied count, and the powers 1, 2 and 4 of the sides' difference.
    sums: Vec<[u128; 4]>,
}

impl OpenBatch {
    fn add(&mut self, records: &[Record]) {
        self.sweeps += u64::from(records[0].sweeps);
        self.sums.resize(records.len(), [0; 4]);
        for (sums, record) in self.sums.iter_mut().zip(records) {
            sums.iter_mut().zip(record.sums()).for_each(|(sum, part)| *sum += part);
        }
    }

    /// Ends the batch, whose `last` records have been added.
    fn close(&mut self, last: &[Record], model: &HardCore, trace: &mut Trace) {
        let share = 1.0 / model.graph().vertices() as f64;
        let square = share * share;
        let mut sums = Vec::with_capacity(model.observables() * last.len());
        for (index, scale) in [share, share, square, square * square].into_iter().enumerate() {
            sums.extend(self.sums.iter().map(|sums| sums[index] as f64 * scale));
        }
        let [even, odd]: [Vec<f64>; 2] =
            [0, 1].map(|side| last.iter().map(|record| record.last[side].into()).collect());
        let mut values = vec![0.0; sums.len()];
        model.observe([&even, &odd], &mut values);
        trace.record_sums(self.sweeps, &sums, &values);
        self.sweeps = 0;
        self.sums.clear();
    }
}

/// Its results are a [`Record`] for each chain, whenever a batch or a dispatch ends.
pub(crate) struct Resident<'a> {
    model: &'a HardCore,
    pipeline: &'a wgpu::ComputePipeline,
    lattices: wgpu::BindGroup,
    chains: Chains,
    workgroups: u32,
    /// The length of a batch, and the sweeps that the trace had seen at the start.
    batch: u64,
    seen: u64,
    open: &'a mut OpenBatch,
    trace: Option<&'a mut Trace>,
}

impl<'a> Resident<'a> {
    pub fn new(
        model: &'a HardCore,
        program: &'a Program,
        lattices: &Lattices,
        chains: Chains,
        open: &'a mut OpenBatch,
        trace: Option<&'a mut Trace>,
    ) -> Self {
        let (batch, seen) = trace
            .as_ref()
            .map_or((u64::MAX, 0), |trace| (trace.batch(), trace.recorded() + open.sweeps));
        Self {
            model,
            pipeline: &program.pipelines[0],
            lattices: program.bind(Program::LATTICES, &lattices.slabs[0].sides.each_ref()),
            chains,
            workgroups: lattices.chains.div_ceil(THREADS / lattices.tiling.tiles()) as u32,
            batch,
            seen,
            open,
            trace,
        }
    }

    /// The dispatches of a round.
    fn stays(&self, first: u64, sweeps: u64) -> impl Iterator<Item = Stay> {
        let (end, mut record) = (first + sweeps, 0);
        (first..end).step_by(MAX_STAY as usize).map(move |start| {
            let sweeps = (end - start).min(MAX_STAY);
            let stay = Stay {
                chains: Chains { sweep: self.chains.sweep + start, record, ..self.chains },
                sweeps: sweeps as u32,
                left_in_batch: (self.batch - (self.seen + start) % self.batch).min(sweeps) as u32,
                batch: self.batch.min(sweeps) as u32,
                padding: 0,
            };
            record += stay.records() * self.chains.count;
            stay
        })
    }

    fn row_bytes(&self) -> usize {
        self.chains.count as usize * size_of::<Record>()
    }
}

impl Sweeper for Resident<'_> {
    fn longest_round(&self) -> u64 {
        (RESULT_BYTES / self.row_bytes()).max(1) as u64 * self.batch.min(MAX_STAY)
    }

    fn result_bytes(&self, first: u64, sweeps: u64) -> usize {
        self.stays(first, sweeps).map(|stay| stay.records() as usize * self.row_bytes()).sum()
    }

    fn encode(&self, first: u64, sweeps: u64, encoder: &mut Encoder) {
        encoder.submission(|pass| {
            pass.set_pipeline(self.pipeline);
            pass.set_bind_group(Program::LATTICES, &self.lattices, &[]);
            for stay in self.stays(first, sweeps) {
                pass.set_immediates(0, bytes_of(&stay));
                pass.dispatch_workgroups(self.workgroups, 1, 1);
            }
        });
    }

    fn record(&mut self, results: &[u8]) {
        let Some(trace) = &mut self.trace else { return };
        for records in cast_slice::<u8, Record>(results).chunks(self.chains.count as usize) {
            self.open.add(records);
            let seen = trace.recorded() + self.open.sweeps;
            if self.open.sweeps == self.batch || seen == trace.planned() {
                self.open.close(records, self.model, trace);
            }
        }
    }
}
