use std::fmt::{self, Display};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc;

use chain_core::Progress;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Backoff, LEADER, Link, Order, Reply, decode, encode, receive, tell};
use crate::scan::shift::take_turn;
use crate::{HardCoreKernel, Result, ScanPlan};

/// A rank other than 0 of a scan across processes. Its errors go to the [`Leader`](crate::Leader),
/// which waits for every follower to call one of its methods.
pub struct Follower {
    link: Box<dyn Link>,
}

impl fmt::Debug for Follower {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Follower").finish_non_exhaustive()
    }
}

impl Follower {
    /// Follows rank 0 of `link`.
    pub fn new(link: impl Link + 'static) -> Self {
        Self { link: Box::new(link) }
    }

    /// Advances the leader's jobs in the current rayon pool, until the leader is dropped.
    ///
    /// `progress` always hears 0, and cancels for all ranks. This thread carries the messages, so it
    /// must not be one of the pool's.
    pub fn serve<K>(mut self, plan: &ScanPlan<K>, progress: Progress<'_>)
    where
        K: HardCoreKernel<State: Serialize + DeserializeOwned> + Send,
    {
        let (threads, outline) = (rayon::current_num_threads(), plan.outline.clone());
        tell(&mut *self.link, LEADER, &Reply::Ready { threads, outline });
        let recalled = AtomicBool::new(false);
        let served = rayon::in_place_scope_fifo(|scope| {
            let served = self.take_orders(plan, progress, &recalled, scope);
            recalled.store(true, Relaxed);
            served
        });
        match served {
            Ok(()) => tell(&mut *self.link, LEADER, &Reply::Gone),
            Err(error) => self.fail(error),
        }
    }

    /// Makes the leader fail with this message, and waits until it is dropped.
    pub fn fail(mut self, message: impl Display) {
        tell(&mut *self.link, LEADER, &Reply::Failed(message.to_string()));
        while !matches!(decode(&receive(&mut *self.link).1), Ok((Order::End, _))) {}
        tell(&mut *self.link, LEADER, &Reply::Gone);
    }

    fn take_orders<'s, K>(
        &mut self,
        plan: &'s ScanPlan<K>,
        progress: Progress<'_>,
        recalled: &'s AtomicBool,
        scope: &rayon::ScopeFifo<'s>,
    ) -> Result<()>
    where
        K: HardCoreKernel<State: Serialize + DeserializeOwned> + Send,
    {
        let (sender, replies) = mpsc::channel::<Result<Vec<u8>>>();
        let (mut backoff, mut cancelled) = (Backoff::new(), false);
        loop {
            if let Ok(reply) = replies.recv_timeout(backoff.next()) {
                self.link.send(LEADER, reply?);
                backoff = Backoff::new();
            }
            if !cancelled && progress.report(0.0).is_err() {
                tell(&mut *self.link, LEADER, &Reply::Cancelled);
                cancelled = true;
            }
            while let Some((_, message)) = self.link.try_receive() {
                backoff = Backoff::new();
                match decode(&message)? {
                    (Order::Advance(time, finished), loan) => {
                        finished.into_iter().for_each(|point| plan.release(point));
                        recalled.store(false, Relaxed);
                        let (loan, sender) = (decode(loan)?.0, sender.clone());
                        scope.spawn_fifo(move |_| {
                            let loan = take_turn(plan, loan, time, || recalled.load(Relaxed));
                            // Nobody listens once the scan has ended.
                            let _ =
                                sender.send(loan.and_then(|loan| encode(&(Reply::Advanced, loan))));
                        });
                    }
                    (Order::Recall, _) => recalled.store(true, Relaxed),
                    (Order::End, _) => return Ok(()),
                }
            }
        }
    }
}
