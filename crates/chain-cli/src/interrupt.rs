//! Leaves no half-written file, and no unsaved work, when the command is told to stop.

use std::ops::ControlFlow;
use std::sync::atomic::{AtomicBool, AtomicU8, Ordering::SeqCst};

use chain_core::Progress;

static DEFERRING: AtomicBool = AtomicBool::new(false);
/// What a shell reports for the signal that came, or 0 if none has.
static STATUS: AtomicU8 = AtomicU8::new(0);

/// From now on, a signal only cancels [`cancellable`] work, so the command must end soon after that.
/// A second signal is no different, since `timeout` and `mpirun` can deliver one twice.
pub fn defer() {
    DEFERRING.store(true, SeqCst);
}

/// Does `work` with a progress callback that reports to `inner`, and cancels after a signal.
pub fn cancellable<T>(inner: Progress<'_>, work: impl FnOnce(Progress<'_>) -> T) -> T {
    work(Progress::new(&|done| {
        let stop = inner.report(done).is_err() || STATUS.load(SeqCst) != 0;
        if stop { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }))
}

/// The exit status of an interrupted command: that of Ctrl-C, if the signal went to another rank.
pub fn status() -> u8 {
    const CTRL_C: u8 = 130;
    match STATUS.load(SeqCst) {
        0 => CTRL_C,
        status => status,
    }
}

/// On Ctrl-C, a hangup or a request to terminate, removes unfinished files and ends by that signal.
///
/// It must be called before any other thread starts, since threads inherit the blocked signals.
#[cfg(unix)]
pub fn watch() -> std::io::Result<()> {
    use nix::sys::signal::{SigSet, Signal, raise};

    const ENDED_BY_SIGNAL: u8 = 128;

    let mut signals = Signal::SIGINT | Signal::SIGTERM;
    if hangup_would_kill() {
        signals.add(Signal::SIGHUP);
    }
    // With its signal blocked, a file that outgrows `ulimit -f` is an error like a full disk.
    (signals | Signal::SIGXFSZ).thread_block()?;
    let watch = move || {
        if let Ok(signal) = signals.wait() {
            STATUS.store(ENDED_BY_SIGNAL + signal as u8, SeqCst);
            if !DEFERRING.load(SeqCst) {
                chain_io::discard_unfinished();
                // A shell's loop stops only if the signal itself ends the command. A container's
                // first process survives it, and exits.
                let _ = SigSet::from(signal).thread_unblock().and_then(|()| raise(signal));
                std::process::exit(status().into());
            }
        }
    };
    std::thread::Builder::new().spawn(watch).map(drop)
}

/// False under `nohup`, and where the system does not tell: only `unsafe` code could ask elsewhere.
#[cfg(unix)]
fn hangup_would_kill() -> bool {
    const HANGUP: u64 = 1;
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let ignored = status.lines().find_map(|line| line.strip_prefix("SigIgn:"));
    ignored.is_some_and(|mask| {
        u64::from_str_radix(mask.trim(), 16).is_ok_and(|mask| mask & HANGUP == 0)
    })
}

/// Elsewhere the named file is still safe, but its unfinished draft stays behind.
#[cfg(not(unix))]
pub fn watch() -> std::io::Result<()> {
    Ok(())
}
