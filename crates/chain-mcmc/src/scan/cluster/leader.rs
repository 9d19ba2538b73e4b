use std::time::{Duration, Instant};
use std::{fmt, thread};

use chain_core::{Cancelled, Progress};
use rayon::Scope;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Backoff, Link, Order, Reply, decode, encode, receive, tell};
use crate::scan::board::Done;
use crate::scan::shift::Shift;
use crate::{Error, HardCoreKernel, Result, Scan};

const SHORTEST_LOAN: Duration = Duration::from_millis(200);
/// Loans are so long that the leader spends one part in this many of its time on carrying them.
const LOAN_TO_CARRIAGE: u32 = 20;

/// Rank 0 of a scan across processes. Dropping it dismisses the [`Follower`](crate::Follower)s, so
/// make it before anything that can fail.
pub struct Leader {
    link: Box<dyn Link>,
    /// Ranks 1 and up, once they have all reported.
    members: Vec<Member>,
    /// A running mean of the time that it takes to send or receive a job.
    carriage: Duration,
}

impl fmt::Debug for Leader {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Leader").field("members", &self.members).finish_non_exhaustive()
    }
}

#[derive(Debug, Clone, Copy, Default)]
struct Member {
    threads: usize,
    loans: usize,
    /// How many of the board's finished points it has been told of.
    told: usize,
}

impl Leader {
    /// Leads the other ranks of `link`, through one scan.
    pub fn new(link: impl Link + 'static) -> Self {
        Self { link: Box::new(link), members: Vec::new(), carriage: Duration::ZERO }
    }

    /// [`Scan::advance`], with the followers' help and to the same result.
    ///
    /// This thread carries the messages, so it must not be one of the rayon pool's.
    ///
    /// # Errors
    /// As there, on any rank; or if a follower has another plan. After any error but a cancellation,
    /// drop the leader.
    pub fn advance<K>(
        &mut self,
        scan: &mut Scan<K>,
        time: Duration,
        progress: Progress<'_>,
    ) -> Result<()>
    where
        K: HardCoreKernel<State: Serialize + DeserializeOwned> + Send,
    {
        let mut cancelled = false;
        if self.members.is_empty() {
            self.members = vec![Member::default(); self.link.ranks() - 1];
        }
        while self.members.iter().any(|member| member.threads == 0) {
            let (rank, message) = receive(&mut *self.link);
            match decode(&message)?.0 {
                Reply::Ready { threads, outline } => {
                    if let Some(what) = outline.difference(&scan.plan.outline) {
                        let message = format!("it was given another scan than rank 0: {what}");
                        return Err(Error::OnRank { rank, message });
                    }
                    self.members[rank - 1].threads = threads;
                }
                Reply::Failed(message) => return Err(Error::OnRank { rank, message }),
                _ => cancelled = true,
            }
        }
        if cancelled {
            return Err(Cancelled.into());
        }
        self.members.iter_mut().for_each(|member| member.told = 0);
        Shift::new(scan, self.threads(), time, progress)
            .work(|shift, scope| self.carry_jobs(shift, scope))
    }

    fn threads(&self) -> usize {
        self.members.iter().map(|member| member.threads).sum()
    }

    fn carry_jobs<'s, K>(&mut self, shift: &'s Shift<'_, K>, scope: &Scope<'s>) -> Result<()>
    where
        K: HardCoreKernel<State: Serialize + DeserializeOwned> + Send,
    {
        let (mut backoff, mut recalled) = (Backoff::new(), false);
        loop {
            let received = self.take_back(shift)?;
            shift.dispatch(scope);
            let sent = self.lend(shift)?;
            shift.consider_ending();

            let state = shift.state();
            let is_ending = state.ending.is_some() || state.board.is_finished();
            let all_back = self.members.iter().all(|member| member.loans == 0);
            if state.has_failed() || is_ending && all_back {
                return Ok(());
            }
            drop(state);
            if is_ending && !recalled {
                for (rank, _) in (1..).zip(&self.members).filter(|(_, member)| member.loans > 0) {
                    tell(&mut *self.link, rank, &Order::Recall);
                }
                recalled = true;
            }
            if received || sent {
                backoff = Backoff::new();
            } else {
                thread::sleep(backoff.next());
            }
        }
    }

    /// Deals with one message, if there is one.
    fn take_back<K>(&mut self, shift: &Shift<'_, K>) -> Result<bool>
    where
        K: HardCoreKernel<State: DeserializeOwned> + Send,
    {
        let started = Instant::now();
        let Some((rank, message)) = self.link.try_receive() else { return Ok(false) };
        match decode(&message)? {
            (Reply::Advanced, loan) => {
                let loan = decode(loan)?.0;
                shift.state().board.accept(Done::Advanced(loan));
                self.members[rank - 1].loans -= 1;
                self.time_carriage(started);
            }
            (Reply::Failed(message), _) => return Err(Error::OnRank { rank, message }),
            _ => shift.state().end(Err(Cancelled.into())),
        }
        Ok(true)
    }

    /// Sends one job to the least loaded follower, if there is a job and room for it.
    fn lend<K>(&mut self, shift: &Shift<'_, K>) -> Result<bool>
    where
        K: HardCoreKernel<State: Serialize> + Send,
    {
        let time =
            (self.carriage * 2 * LOAN_TO_CARRIAGE * self.threads() as u32).max(SHORTEST_LOAN);
        let load = |member: &Member| member.loans as f64 / member.threads as f64;
        let members = (1..).zip(&mut self.members);
        let Some((rank, member)) = members.min_by(|a, b| load(a.1).total_cmp(&load(b.1))) else {
            return Ok(false);
        };
        let mut state = shift.state();
        // One job in reserve hides the wait for the next, but must not leave a thread elsewhere idle.
        let room = member.threads + usize::from(state.board.has_backlog());
        if state.ending.is_some() || member.loans >= room {
            return Ok(false);
        }
        let Some(loan) = state.board.lend() else { return Ok(false) };
        let finished = state.board.finished[member.told..].to_vec();
        drop(state);

        let started = Instant::now();
        member.told += finished.len();
        member.loans += 1;
        self.link.send(rank, encode(&(Order::Advance(time, finished), loan))?);
        self.time_carriage(started);
        Ok(true)
    }

    fn time_carriage(&mut self, started: Instant) {
        self.carriage = (self.carriage * 15 + started.elapsed()) / 16;
    }
}

impl Drop for Leader {
    fn drop(&mut self) {
        let mut left = self.link.ranks() - 1;
        (1..=left).for_each(|rank| tell(&mut *self.link, rank, &Order::End));
        while left > 0 {
            left -=
                usize::from(matches!(decode(&receive(&mut *self.link).1), Ok((Reply::Gone, _))));
        }
    }
}
