//! A scan's messages, carried by MPI.

use std::collections::{HashMap, VecDeque};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::time::Duration;
use std::{fs, panic, process, thread};

use anyhow::{Context, Result};
use chain_mcmc::Link;
use mpi::environment::Universe;
use mpi::topology::{Color, SimpleCommunicator};
use mpi::traits::{Communicator, Destination, MatchedReceiveVec, Source};
use mpi::{Rank, Threading};

/// MPI counts bytes in 31 bits, so a message goes in parts. Its last part is shorter than this.
const PART: usize = 1 << 26;
const SEND_POLL: Duration = Duration::from_micros(20);

pub struct MpiLink {
    world: SimpleCommunicator,
    unfinished: HashMap<Rank, Vec<u8>>,
    inbox: VecDeque<(usize, Vec<u8>)>,
    /// Dropping it ends MPI, so it comes last.
    _universe: Universe,
}

impl MpiLink {
    pub fn start() -> Result<Self> {
        let (universe, _) = mpi::initialize_with_threading(Threading::Funneled)
            .context("MPI has been started already")?;
        // A rank that unwound would wait for the others, and they for it. One that dies ends them.
        let report = panic::take_hook();
        panic::set_hook(Box::new(move |panic| {
            report(panic);
            process::abort();
        }));
        let (unfinished, inbox) = Default::default();
        Ok(Self { world: universe.world(), unfinished, inbox, _universe: universe })
    }

    pub fn rank(&self) -> Rank {
        self.world.rank()
    }

    /// The cores that this rank may use, divided among the ranks that may use the same ones. Every
    /// rank must call it.
    pub fn share_of_cores(&self) -> usize {
        let status = fs::read_to_string("/proc/self/status").unwrap_or_default();
        let allowed = status.lines().find(|line| line.starts_with("Cpus_allowed:"));
        let hash = BuildHasherDefault::<DefaultHasher>::default().hash_one(allowed);
        let alike =
            self.world.split_shared(0).split_by_color(Color::with_value((hash >> 34) as i32));
        let cores = thread::available_parallelism().map_or(1, usize::from);
        (cores / alike.map_or(1, |ranks| ranks.size() as usize)).max(1)
    }

    /// Takes in one part, if one has come.
    fn listen(&mut self) -> bool {
        let Some(probed) = self.world.any_process().immediate_matched_probe() else { return false };
        let (part, status) = probed.matched_receive_vec::<u8>();
        let (rank, is_last) = (status.source_rank(), part.len() < PART);
        let message = match self.unfinished.remove(&rank) {
            Some(mut start) => {
                start.extend(part);
                start
            }
            None => part,
        };
        if is_last {
            self.inbox.push_back((rank as usize, message));
        } else {
            self.unfinished.insert(rank, message);
        }
        true
    }
}

impl Link for MpiLink {
    fn ranks(&self) -> usize {
        self.world.size() as usize
    }

    fn send(&mut self, rank: usize, message: Vec<u8>) {
        for start in (0..=message.len()).step_by(PART) {
            let part = &message[start..message.len().min(start + PART)];
            mpi::request::scope(|scope| {
                let mut request =
                    self.world.process_at_rank(rank as Rank).immediate_send(scope, part);
                // Listening meanwhile keeps two ranks that send to each other from waiting for ever.
                while let Err(pending) = request.test() {
                    request = pending;
                    if !self.listen() {
                        thread::sleep(SEND_POLL);
                    }
                }
            });
        }
    }

    fn try_receive(&mut self) -> Option<(usize, Vec<u8>)> {
        while self.inbox.is_empty() && self.listen() {}
        self.inbox.pop_front()
    }
}
