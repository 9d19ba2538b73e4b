use std::fmt;

use fearless_simd::Level;

/// A set of vector instructions that this processor has.
///
/// The choice changes the speed of a kernel, and never its result. The default is the fastest.
#[derive(Clone, Copy, Debug)]
pub struct InstructionSet {
    pub(crate) level: Level,
    name: &'static str,
}

impl InstructionSet {
    /// Every set that the kernels can use here, fastest first.
    pub fn available() -> Vec<Self> {
        let best = Level::new();
        #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
        let levels = [
            (best.as_avx512().map(Level::Avx512), "avx512"),
            (best.as_avx2().map(Level::Avx2), "avx2"),
            (best.as_sse4_2().map(Level::Sse4_2), "sse4.2"),
            (Some(Level::baseline()), "baseline"),
        ];
        #[cfg(not(any(target_arch = "x86", target_arch = "x86_64")))]
        let levels = [(Some(best), "baseline")];
        levels.into_iter().filter_map(|(level, name)| Some(Self { level: level?, name })).collect()
    }
}

impl Default for InstructionSet {
    fn default() -> Self {
        Self::available()[0]
    }
}

impl PartialEq for InstructionSet {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

impl Eq for InstructionSet {}

impl fmt::Display for InstructionSet {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.name)
    }
}
