//! The format of a checkpoint: a line that names it, a version, the scan in postcard, and a CRC-32
//! of all that. Both numbers are four bytes, least significant first.

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::board::Point;
use super::plan::Outline;
use super::{Scan, ScanPlan};
use crate::{Error, HardCoreKernel, Result, Settings};

const MAGIC: &[u8] = b"chain scan checkpoint\n";
/// Postcard stores no field names. So any change to a type that a scan holds, or to what a kernel
/// makes of its state, needs a new version here and a way to read the old ones.
const VERSION: u32 = 1;

/// The bytes of [`Scan::to_bytes`], checked and ready for [`Scan::resume`].
#[derive(Debug)]
pub struct SavedScan<'a> {
    outline: Outline,
    settings: Settings,
    points: &'a [u8],
}

impl<'a> SavedScan<'a> {
    /// Checks the bytes.
    ///
    /// # Errors
    /// If they are damaged, or of an unknown version.
    pub fn read(bytes: &'a [u8]) -> Result<Self> {
        let (version, body) = bytes
            .split_last_chunk()
            .filter(|(content, sum)| crc32fast::hash(content) == u32::from_le_bytes(**sum))
            .and_then(|(content, _)| content.strip_prefix(MAGIC)?.split_first_chunk())
            .ok_or(Error::DamagedCheckpoint)?;
        let found = u32::from_le_bytes(*version);
        if found != VERSION {
            return Err(Error::CheckpointVersion { found, known: VERSION });
        }
        let ((outline, settings), points) =
            postcard::take_from_bytes(body).map_err(|_| Error::DamagedCheckpoint)?;
        Ok(Self { outline, settings, points })
    }

    /// The settings of the scan, its seed among them.
    pub fn settings(&self) -> Settings {
        self.settings
    }
}

impl<K: HardCoreKernel<State: Serialize + DeserializeOwned> + Send> Scan<K> {
    /// All that it has done so far, in a format that is the same on every machine.
    ///
    /// # Errors
    /// If a state cannot be serialised.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let head = [MAGIC, &VERSION.to_le_bytes()].concat();
        let body = (&self.plan.outline, self.settings, &self.points);
        let mut bytes = postcard::to_extend(&body, head).map_err(encoding_error)?;
        bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
        Ok(bytes)
    }

    /// Carries on from `saved`, to the result that the scan would have had without the break.
    ///
    /// # Errors
    /// If it was saved with another plan or other settings, and otherwise as [`Self::new`].
    pub fn resume(plan: ScanPlan<K>, settings: Settings, saved: &SavedScan<'_>) -> Result<Self> {
        let difference = saved.outline.difference(&plan.outline);
        if let Some(what) = difference.or_else(|| settings_difference(saved.settings, settings)) {
            return Err(Error::OtherScan(what));
        }
        match postcard::take_from_bytes::<Vec<Point<K::State>>>(saved.points) {
            Ok((points, [])) if points.len() == plan.points() => {
                Self::from_points(plan, settings, points)
            }
            _ => Err(Error::DamagedCheckpoint),
        }
    }
}

pub(super) fn encoding_error(error: postcard::Error) -> Error {
    Error::Encoding(error.to_string())
}

impl Outline {
    /// The first way in which it differs from the one that is wanted.
    pub(super) fn difference(&self, wanted: &Self) -> Option<String> {
        let graphs = || {
            let index =
                self.graphs.iter().zip(&wanted.graphs).position(|(own, other)| own != other);
            index.map(|index| format!("its graph number {} is another graph", index + 1))
        };
        let fugacity = |(own, other)| differs("fugacity", own, other);
        differs("kernel", &self.kernel, &wanted.kernel)
            .or_else(|| differs("number of graphs", self.graphs.len(), wanted.graphs.len()))
            .or_else(graphs)
            .or_else(|| {
                differs("number of fugacities", self.fugacities.len(), wanted.fugacities.len())
            })
            .or_else(|| self.fugacities.iter().zip(&wanted.fugacities).find_map(fugacity))
    }
}

fn settings_difference(saved: Settings, wanted: Settings) -> Option<String> {
    let values = |Settings { seed, chains, steps, burn_in, max_steps }| {
        [Some(seed), chains.map(|chains| chains as u64), steps, burn_in, max_steps]
            .map(|value| value.map_or("the default".into(), |value| value.to_string()))
    };
    let names = ["seed", "number of chains", "number of sweeps", "burn-in", "limit of sweeps"];
    let pairs = values(saved).into_iter().zip(values(wanted));
    names.into_iter().zip(pairs).find_map(|(name, (saved, wanted))| differs(name, saved, wanted))
}

fn differs<T: PartialEq + std::fmt::Display>(name: &str, own: T, wanted: T) -> Option<String> {
    (own != wanted).then(|| format!("its {name} is {own}, not {wanted}"))
}
