/// What a group of chains has observed. It stays bounded, as it keeps only the means of batches.
#[derive(Debug, Clone, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Trace {
    chains: usize,
    planned: u64,
    recorded: u64,
    batch: u64,
    left_in_batch: u64,
    /// The sums over the open batch: for each observable, for each chain.
    sums: Vec<f64>,
    /// The means of the closed batches, each laid out like `sums`.
    means: Vec<f64>,
    /// Welford's mean and sum of squares over the last step of each batch, which tell how much a
    /// single step varies at no cost to the others.
    singles: Vec<[f64; 2]>,
}

impl Trace {
    pub(super) fn new(observables: usize, chains: usize, planned: u64, batch: u64) -> Self {
        let width = observables * chains;
        let (sums, singles) = (vec![0.0; width], vec![[0.0; 2]; width]);
        Self {
            chains,
            planned,
            recorded: 0,
            batch,
            left_in_batch: batch,
            sums,
            means: Vec::new(),
            singles,
        }
    }

    /// Takes the values after one step: the first observable of every chain, then the second, and
    /// so on.
    ///
    /// # Panics
    /// If there is not one value for each observable and chain.
    #[inline(always)]
    pub fn record(&mut self, values: &[f64]) {
        self.record_sums(1, values, values);
    }

    /// Takes several steps of one [batch](Self::batch) at once: the sums of their values, and the
    /// values after the last, each laid out as for [`Self::record`].
    ///
    /// # Panics
    /// If there is not one value for each observable and chain, or the steps overrun the batch.
    #[inline(always)]
    pub fn record_sums(&mut self, steps: u64, sums: &[f64], last: &[f64]) {
        let width = self.sums.len();
        assert!([sums.len(), last.len()] == [width; 2], "one value for each observable and chain");
        assert!(steps <= self.left_in_batch, "the steps lie in one batch");
        self.sums.iter_mut().zip(sums).for_each(|(sum, value)| *sum += value);
        self.recorded += steps;
        self.left_in_batch -= steps;
        if self.left_in_batch == 0 {
            self.close_batch(last);
        }
    }

    /// How many steps have been recorded. At 0, a kernel should forget whatever else it gathered.
    pub fn recorded(&self) -> u64 {
        self.recorded
    }

    /// How many steps will be recorded in all.
    pub fn planned(&self) -> u64 {
        self.planned
    }

    #[cold]
    fn close_batch(&mut self, values: &[f64]) {
        if self.means.is_empty() {
            self.means.reserve_exact((self.planned / self.batch) as usize * self.sums.len());
        }
        self.means.extend(self.sums.iter().map(|sum| sum / self.batch as f64));
        self.sums.fill(0.0);
        self.left_in_batch = self.batch;
        let weight = 1.0 / self.batches() as f64;
        for ([mean, squares], value) in self.singles.iter_mut().zip(values) {
            let change = value - *mean;
            *mean += change * weight;
            *squares += change * (value - *mean);
        }
    }

    /// How many steps make a batch.
    pub fn batch(&self) -> u64 {
        self.batch
    }

    fn batches(&self) -> usize {
        (self.recorded / self.batch) as usize
    }

    /// One observable, for each chain in turn.
    pub(super) fn series(&self, observable: usize) -> impl Iterator<Item = Series> {
        (observable * self.chains..(observable + 1) * self.chains).map(|slot| {
            let draws: Vec<f64> =
                self.means.chunks(self.sums.len()).map(|batch| batch[slot]).collect();
            let total = chain_core::accurate_sum(&draws) * self.batch as f64 + self.sums[slot];
            let [single_mean, squares] = self.singles[slot];
            let single_variance = squares / self.batches() as f64;
            Series { draws, mean: total / self.recorded as f64, single_mean, single_variance }
        })
    }
}

/// One observable of one chain.
pub(super) struct Series {
    /// The means of the closed batches.
    pub draws: Vec<f64>,
    /// The mean of all steps, those of the open batch too.
    pub mean: f64,
    pub single_mean: f64,
    pub single_variance: f64,
}
