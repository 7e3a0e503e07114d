//! The process that holds the deadline, and our end of the line to it.
//!
//! It is sent orders: a group and a schedule. It answers the first with `ARMED`, and says `FIRED`
//! before it signals. When the line closes, because we hung up or died, it starts the stop at once.

use std::io::{self, Read, Write};
use std::net::Shutdown;
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::net::UnixStream;
use std::ptr::null_mut;
use std::time::Duration;

use super::checked;
use super::clock::{self, Alarm, Moment};
use super::group::Group;
use super::schedule::Schedule;
use super::signals::Mask;

const ARMED: u8 = 1;
const FIRED: u8 = 2;
/// How long the command waits for `ARMED`.
const PATIENCE: Duration = Duration::from_secs(5);
/// How often a group that is being stopped is looked for, so that its id is not signalled after reuse.
const LOOK: Duration = Duration::from_millis(10);

/// The error of an `arm` that came after the schedule's start.
pub const TOO_LATE: i32 = libc::ETIME;
/// The error of an `arm` that the watchdog did not answer.
pub const NO_ANSWER: i32 = libc::ENOLINK;

/// Small enough to be written, and so read, whole or not at all.
type Order = [[u8; 8]; 3];

fn encode(group: Group, Schedule { term, kill }: Schedule) -> Order {
    [group.0 as u64, term.as_nanos() as u64, kill.as_nanos() as u64].map(u64::to_ne_bytes)
}

fn decode(order: Order) -> (Group, Schedule) {
    let [group, term, kill] = order.map(u64::from_ne_bytes);
    (Group(group as _), Schedule { term: Moment::from_nanos(term), kill: Moment::from_nanos(kill) })
}

pub enum News {
    Fired,
    Ended,
}

pub struct Watchdog {
    pid: libc::pid_t,
    line: UnixStream,
    has_ended: bool,
}

impl Watchdog {
    /// Call this before any thread is started.
    pub fn start() -> io::Result<Self> {
        let (line, theirs) = UnixStream::pair()?;
        line.set_read_timeout(Some(PATIENCE))?;
        let alarm = Alarm::new()?;
        // SAFETY: there is only one thread, so the copy may do all that the original could.
        let pid = checked(unsafe { libc::fork() })?;
        if pid == 0 {
            drop(line);
            detach();
            keep_watch(&theirs, &alarm);
            // SAFETY: it ends the process, without the exit handlers, which are the original's.
            unsafe { libc::_exit(0) }
        }
        Ok(Self { pid, line, has_ended: false })
    }

    /// What the command's process calls, as the leader of its group, before it becomes the command.
    /// It allocates nothing.
    pub fn armer(&self, schedule: Schedule) -> io::Result<impl Fn() -> io::Result<()> + use<>> {
        let line = self.line.try_clone()?;
        Ok(move || {
            let mut answer = [0];
            let sent = (&line).write_all(encode(Group::own(), schedule).as_flattened());
            match (sent.and_then(|()| (&line).read_exact(&mut answer)), answer) {
                (Ok(()), [ARMED]) => Ok(()),
                (Ok(()), _) => Err(io::Error::from_raw_os_error(TOO_LATE)),
                (Err(_), _) => Err(io::Error::from_raw_os_error(NO_ANSWER)),
            }
        })
    }

    /// From here on, nothing waits for the watchdog.
    pub fn armed(&self) {
        self.line.set_nonblocking(true).expect("an open socket can be made non-blocking");
    }

    /// If the order is lost, the earlier one stands, which is safe.
    pub fn put_off(&self, group: Group, schedule: Schedule) {
        let _ = (&self.line).write(encode(group, schedule).as_flattened());
    }

    pub fn fire(&self) {
        let _ = self.line.shutdown(Shutdown::Write);
    }

    pub fn news(&mut self) -> Option<News> {
        match (&self.line).read(&mut [0]) {
            Ok(1) => Some(News::Fired),
            Err(cause) if cause.kind() == io::ErrorKind::WouldBlock => None,
            _ => (!std::mem::replace(&mut self.has_ended, true)).then_some(News::Ended),
        }
    }

    /// What becomes readable when there is news.
    pub fn line(&self) -> Option<BorrowedFd<'_>> {
        (!self.has_ended).then(|| self.line.as_fd())
    }

    /// Ends the watchdog without its firing. Merely dropping this leaves it to stop the command.
    pub fn dismiss(self) {
        // SAFETY: the calls take only null pointers. The first shows that the id is still our child's.
        unsafe {
            if libc::waitpid(self.pid, null_mut(), libc::WNOHANG) == 0 {
                libc::kill(self.pid, libc::SIGKILL);
                libc::waitpid(self.pid, null_mut(), 0);
            }
        }
    }
}

/// Gets out of reach of what is aimed at dlock: its group, its terminal and its name.
fn detach() {
    Mask::all().install();
    // SAFETY: the name is a C string, and this process never uses the standard streams again.
    unsafe {
        libc::setsid();
        libc::prctl(libc::PR_SET_NAME, c"lock-watchdog".as_ptr());
        for stream in 0..3 {
            libc::close(stream);
        }
    }
}

fn keep_watch(mut line: &UnixStream, alarm: &Alarm) {
    let mut order = Order::default();
    if line.read_exact(order.as_flattened_mut()).is_err() || line.set_nonblocking(true).is_err() {
        return;
    }
    let (group, mut schedule) = decode(order);
    if clock::now() >= schedule.term {
        let _ = line.write(&[FIRED]);
        return;
    }
    let _ = line.write(&[ARMED]);

    // Orders are read before the clock, so that our own lateness stops no healthy command.
    loop {
        match line.read_exact(order.as_flattened_mut()) {
            Ok(()) => schedule = decode(order).1,
            Err(cause) if cause.kind() != io::ErrorKind::WouldBlock => break,
            Err(_) if clock::now() >= schedule.term => break,
            Err(_) => alarm.sleep(schedule.term, [Some(line.as_fd()), None]),
        }
    }

    let _ = line.write(&[FIRED]);
    schedule.hasten(clock::now());
    if clock::now() < schedule.kill {
        group.signal(libc::SIGTERM);
        group.signal(libc::SIGCONT);
    }
    while group.exists() {
        let now = clock::now();
        if now >= schedule.kill {
            return group.signal(libc::SIGKILL);
        }
        alarm.sleep(schedule.kill.min(now + LOOK), [None, None]);
    }
}
