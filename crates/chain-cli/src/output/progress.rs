//! The progress bar.

use std::io::{self, IsTerminal};
use std::ops::ControlFlow;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use chain_core::Progress;
use indicatif::{HumanDuration, ProgressBar, ProgressStyle};

const PATIENCE: Duration = Duration::from_secs(1);
const REDRAW_EVERY: Duration = Duration::from_millis(100);
/// Fine enough to tell the time left from the first seconds of a week.
const LENGTH: u64 = 1 << 40;

/// A process has one terminal, and so one bar.
static POSITION: AtomicU64 = AtomicU64::new(0);

/// Does `work`, with a bar on standard error if that is a terminal and the work passes a second.
/// Work that reports nothing still shows its label and the time spent.
pub fn with_bar<T>(label: &str, work: impl FnOnce(Progress<'static>) -> T) -> T {
    show(label, None, work)
}

/// [`with_bar`] for steady work, with the time left after a `hedge` such as "about".
pub fn with_countdown<T>(label: &str, hedge: &str, work: impl FnOnce(Progress<'static>) -> T) -> T {
    show(label, Some(hedge), work)
}

fn show<T>(label: &str, hedge: Option<&str>, work: impl FnOnce(Progress<'static>) -> T) -> T {
    if !io::stderr().is_terminal() {
        return work(Progress::default());
    }
    POSITION.store(0, Ordering::Relaxed);
    thread::scope(|scope| {
        // Dropping the sender, as the work ends, tells the bar to go.
        let (_working, ended) = mpsc::channel();
        // The work matters more than the bar, so it goes on if no thread can be had.
        let _ = thread::Builder::new().spawn_scoped(scope, || draw(label, hedge, ended));
        work(to_bar())
    })
}

/// Reports to whichever bar is showing, for a value that outlives one [`with_bar`].
pub fn to_bar() -> Progress<'static> {
    Progress::new(&|done| {
        POSITION.store((done * LENGTH as f64) as u64, Ordering::Relaxed);
        ControlFlow::Continue(())
    })
}

fn draw(label: &str, hedge: Option<&str>, ended: Receiver<()>) {
    let started = Instant::now();
    let goes_on_for = |time| ended.recv_timeout(time) == Err(RecvTimeoutError::Timeout);
    if !goes_on_for(PATIENCE) {
        return;
    }
    let bar = ProgressBar::new(LENGTH).with_message(label.to_owned());
    let bar = bar.with_elapsed(started.elapsed());
    while goes_on_for(REDRAW_EVERY) {
        let position = POSITION.load(Ordering::Relaxed);
        let template = match position {
            0 => "{msg} {spinner} {elapsed}",
            _ => "{msg} [{wide_bar}] {percent}% in {elapsed}{prefix}",
        };
        if let Ok(style) = ProgressStyle::with_template(template) {
            bar.set_style(style.progress_chars("=> "));
        }
        let left = started.elapsed().as_secs_f64() * (LENGTH as f64 / position as f64 - 1.0);
        if let (Some(hedge), Ok(left)) = (hedge, Duration::try_from_secs_f64(left)) {
            bar.set_prefix(format!(", {hedge} {:#} left", HumanDuration(left)));
        }
        bar.set_position(position);
        bar.tick();
    }
    bar.finish_and_clear();
}
