//! Letting go at process exit: leases are released only if no thread of the program's remains.

use std::ffi::OsString;
use std::path::Path;
use std::ptr::null_mut;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc;
use std::time::{Duration, Instant};
use std::{env, fs, io, thread};

use dlock_core::bridge;

use crate::boundary::enter;
use crate::events::Events;
use crate::lease::dlock_lease;

/// Threads that never run the program's code.
const OURS: [&str; 4] = ["dlock", "dlock-resolver", "dlock-events", "dlock-exit"];
/// For threads that are just ending, and new ones that still have their parent's name.
const SETTLE: Duration = Duration::from_millis(100);
/// The most that a step delays exit, even if it interrupted a call that holds a mutex.
const PATIENCE: Duration = Duration::from_secs(1);

static ARMED: AtomicBool = AtomicBool::new(false);

/// Not `atexit`: handlers and C++ destructors registered earlier would run later, and might work
/// under a lock. The priority puts this after the program's own destructors in a static link too.
///
/// cbindgen:ignore
#[used]
// SAFETY: the section holds pointers to functions of this type.
#[cfg_attr(target_os = "linux", unsafe(link_section = ".fini_array.00100"))]
static DESTRUCTOR: extern "C" fn() = at_exit;

/// Notes that the library is in use, and so has something to do at exit.
pub fn arm() {
    ARMED.store(true, Relaxed);
}

extern "C" fn at_exit() {
    if !ARMED.load(Relaxed) {
        return;
    }
    enter(|| {
        let exiting = fs::read_link("/proc/thread-self").unwrap_or_default();
        if let Some(alone) = aside(move || settle(&exiting)) {
            if alone && dlock_lease::any_remain() {
                // `exit` would do this after the release, and so write without the lock. It is done
                // on this thread, which may hold a stream's mutex, and no other thread is left to.
                // SAFETY: NULL stands for every stream.
                unsafe { libc::fflush(null_mut()) };
            }
            aside(move || bridge::at_exit(!alone));
        }
        // Valgrind reports a running thread's storage as a leak. Elsewhere, waiting is only delay.
        if env::var("LD_PRELOAD").is_ok_and(|preload| preload.contains("vgpreload")) {
            within(PATIENCE, || threads().is_ok_and(|threads| threads.len() == 1));
        }
        Ok(())
    });
}

/// Runs `work` on another thread, because this one has lost its thread-locals and must not get stuck.
fn aside<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Option<T> {
    let (sender, receiver) = mpsc::channel();
    let thread = thread::Builder::new().name("dlock-exit".into());
    let thread = thread.spawn(move || drop(sender.send(work()))).ok()?;
    let result = receiver.recv_timeout(PATIENCE).ok()?;
    let _ = thread.join();
    Some(result)
}

/// Stops callbacks from starting. True if the program is then left with only the exiting thread.
fn settle(exiting: &Path) -> bool {
    Events::get().stop();
    let patience = if dlock_lease::any_remain() { SETTLE } else { Duration::ZERO };
    within(patience, || is_alone(exiting).unwrap_or(false))
}

fn within(limit: Duration, condition: impl Fn() -> bool) -> bool {
    let start = Instant::now();
    while !condition() {
        if start.elapsed() >= limit {
            return false;
        }
        thread::sleep(Duration::from_millis(1));
    }
    true
}

fn threads() -> io::Result<Vec<OsString>> {
    fs::read_dir("/proc/self/task")?.map(|entry| Ok(entry?.file_name())).collect()
}

/// Whether every thread but the exiting one is dlock's own, or has ended.
fn is_alone(exiting: &Path) -> io::Result<bool> {
    // A thread takes its creator's name, so in a program named like ours, names prove nothing.
    let names_tell = !OURS.contains(&fs::read_to_string("/proc/self/comm")?.trim_end());
    let listed = threads()?;
    for id in listed.iter().filter(|id| Some(id.as_os_str()) != exiting.file_name()) {
        // It reads "ID (NAME) STATE ...".
        let stat = fs::read_to_string(Path::new("/proc/self/task").join(id).join("stat"))?;
        let fields = stat.split_once('(').and_then(|(_, rest)| rest.rsplit_once(") "));
        let harmless = fields.is_some_and(|(name, state)| {
            state.starts_with('Z') || (names_tell && OURS.contains(&name))
        });
        if !harmless {
            return Ok(false);
        }
    }
    // A thread may have started another and ended while the list was being read.
    Ok(threads()?.iter().all(|id| listed.contains(id)))
}
