//! `CLOCK_BOOTTIME`, on which leases run: it is the same in every process, and counts a suspend.

use std::io;
use std::os::fd::{AsRawFd, BorrowedFd, FromRawFd, OwnedFd};
use std::time::Duration;

use super::checked;

/// A time, as its distance from the boot.
pub type Moment = Duration;

pub fn now() -> Moment {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the pointer is to a live `timespec`.
    unsafe { libc::clock_gettime(libc::CLOCK_BOOTTIME, &mut time) };
    Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}

/// Unlike a timeout, it rings on waking if its time passed while the machine slept.
pub struct Alarm(OwnedFd);

impl Alarm {
    pub fn new() -> io::Result<Self> {
        // SAFETY: the call takes no pointers, and nothing else owns the new descriptor.
        unsafe {
            let fd = checked(libc::timerfd_create(libc::CLOCK_BOOTTIME, libc::TFD_CLOEXEC))?;
            Ok(Self(OwnedFd::from_raw_fd(fd)))
        }
    }

    /// Sleeps until `moment`, or until one of `inputs` can be read. It may return early.
    pub fn sleep(&self, moment: Moment, inputs: [Option<BorrowedFd>; 2]) {
        let time = libc::itimerspec {
            it_interval: libc::timespec { tv_sec: 0, tv_nsec: 0 },
            it_value: libc::timespec {
                tv_sec: moment.as_secs() as _,
                // A time of zero would turn the timer off.
                tv_nsec: moment.subsec_nanos().max(1) as _,
            },
        };
        let [first, second] = inputs.map(|input| input.map_or(-1, |fd| fd.as_raw_fd()));
        let timer = self.0.as_raw_fd();
        let mut fds =
            [timer, first, second].map(|fd| libc::pollfd { fd, events: libc::POLLIN, revents: 0 });
        // SAFETY: the pointers are to live values, and the count is the array's.
        unsafe {
            libc::timerfd_settime(timer, libc::TFD_TIMER_ABSTIME, &time, std::ptr::null_mut());
            libc::poll(fds.as_mut_ptr(), fds.len() as _, -1);
        }
    }
}
