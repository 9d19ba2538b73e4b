//! Leaves no half-written file when the command is told to stop.

/// On Ctrl-C or a request to terminate, removes unfinished files and exits as a shell expects.
/// A hangup is left alone, so that `nohup` works.
///
/// It must be called before any other thread starts, since threads inherit the blocked signals.
#[cfg(unix)]
pub fn discard_output_first() -> std::io::Result<()> {
    use nix::sys::signal::{SigSet, Signal};

    const ENDED_BY_SIGNAL: i32 = 128;

    let signals = SigSet::from_iter([Signal::SIGINT, Signal::SIGTERM]);
    signals.thread_block()?;
    let watch = move || {
        if let Ok(signal) = signals.wait() {
            chain_io::discard_unfinished();
            std::process::exit(ENDED_BY_SIGNAL + signal as i32);
        }
    };
    std::thread::Builder::new().spawn(watch).map(drop)
}

/// Elsewhere the named file is still safe, but its unfinished draft stays behind.
#[cfg(not(unix))]
pub fn discard_output_first() -> std::io::Result<()> {
    Ok(())
}
