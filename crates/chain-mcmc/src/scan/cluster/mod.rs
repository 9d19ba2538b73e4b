//! A scan across processes. The leader holds the scan, and lends jobs to followers as it does to its
//! own threads. A follower advances them and sends them back, and keeps nothing but kernels.

mod follower;
mod leader;

use std::time::Duration;

use serde::{Deserialize, Serialize};

pub use self::follower::Follower;
pub use self::leader::Leader;
use super::plan::Outline;
use super::saved::encoding_error;
use crate::Result;

const LEADER: usize = 0;

/// Carries messages between numbered processes, as MPI does. Rank 0 is the [`Leader`].
///
/// Messages from one rank to another must arrive whole and in order. If a process dies or panics,
/// the link must end the others.
pub trait Link {
    /// How many processes there are.
    fn ranks(&self) -> usize;

    /// Sends a message. It may wait for the other rank to call this or [`Self::try_receive`].
    fn send(&mut self, rank: usize, message: Vec<u8>);

    /// The next message from any rank, with that rank, if one has come.
    fn try_receive(&mut self) -> Option<(usize, Vec<u8>)>;
}

/// From the leader.
#[derive(Serialize, Deserialize)]
enum Order {
    /// Advance the loan that follows for this long. These points have finished since the last one.
    Advance(Duration, Vec<usize>),
    /// Send all loans back now.
    Recall,
    End,
}

/// From a follower.
#[derive(Serialize, Deserialize)]
enum Reply {
    Ready {
        threads: usize,
        outline: Outline,
    },
    /// The loan follows.
    Advanced,
    Cancelled,
    Failed(String),
    /// The answer to [`Order::End`], and the last message.
    Gone,
}

fn encode(message: &impl Serialize) -> Result<Vec<u8>> {
    postcard::to_allocvec(message).map_err(encoding_error)
}

/// The first value of a message, and the rest.
fn decode<'a, T: Deserialize<'a>>(message: &'a [u8]) -> Result<(T, &'a [u8])> {
    postcard::take_from_bytes(message).map_err(encoding_error)
}

/// Sends a message without a job in it.
fn tell(link: &mut dyn Link, rank: usize, message: &impl Serialize) {
    link.send(rank, encode(message).expect("postcard can encode orders and replies"));
}

/// How long to sleep between looks for a message. MPI's own waiting would keep a core busy.
struct Backoff(Duration);

impl Backoff {
    const LONGEST: Duration = Duration::from_millis(2);

    fn new() -> Self {
        Self(Duration::from_micros(50))
    }

    fn next(&mut self) -> Duration {
        self.0 = (self.0 * 3 / 2).min(Self::LONGEST);
        self.0
    }
}

fn receive(link: &mut dyn Link) -> (usize, Vec<u8>) {
    let mut backoff = Backoff::new();
    loop {
        match link.try_receive() {
            Some(message) => return message,
            None => std::thread::sleep(backoff.next()),
        }
    }
}
