//! Starts the command, and stands between it and the world until its whole group has gone.

use std::os::fd::AsFd;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, ExitStatus};
use std::sync::Arc;
use std::time::Duration;

use dlock_core::Lease;
use libc::{
    SIGALRM, SIGCHLD, SIGCONT, SIGINT, SIGKILL, SIGQUIT, SIGTSTP, SIGTTIN, SIGTTOU, SIGUSR1,
    SIGUSR2,
};

use super::clock::{self, Alarm, Moment};
use super::group::{self, Group};
use super::schedule::{Planner, Schedule};
use super::signals::{self, Signals, Whom};
use super::terminal::Terminal;
use super::watchdog::{self, News, Watchdog};
use crate::args::Job;
use crate::exit::{Exit, Failure, Result};
use crate::{claims, output};

/// How long the rest of the group may outlast the command: enough for a `tee` to finish.
const LINGER: Duration = Duration::from_secs(1);
/// How long a group may take to go after SIGKILL.
const DYING: Duration = Duration::from_secs(5);

pub struct End {
    pub outcome: Result<Exit>,
    /// Whether nothing is left of the group, so that the lock may be released.
    pub is_gone: bool,
}

/// Why the group is being stopped.
enum Stop {
    Leftovers,
    Failed(Failure),
}

pub struct Supervisor<'a> {
    lease: &'a Lease,
    signals: &'a Signals,
    watchdog: &'a mut Watchdog,
    alarm: Alarm,
    planner: Planner,
    schedule: Schedule,
    group: Group,
    terminal: Option<Arc<Terminal>>,
    wants_terminal: bool,
    /// Whether a SIGINT or SIGQUIT came through us, and so not from a key on the command's terminal.
    passed_interrupt: bool,
    /// How and when the command itself ended.
    ended: Option<(ExitStatus, Moment)>,
    stop: Option<Stop>,
}

impl<'a> Supervisor<'a> {
    pub fn start(
        job: &Job,
        lease: &'a Lease,
        signals: &'a Signals,
        watchdog: &'a mut Watchdog,
    ) -> Result<Self> {
        let (alarm, mut planner) = (Alarm::new()?, Planner::new(job.max_hold));
        let schedule = planner.plan(lease)?;
        let (terminal, wants_terminal) = (Terminal::open().map(Arc::new), Terminal::is_wanted());
        let lent = terminal.clone().filter(|terminal| wants_terminal && terminal.is_ours());
        let (arm, mask) = (watchdog.armer(schedule)?, signals.inherited);
        let prepare = move || {
            arm()?;
            lent.iter().for_each(|terminal| terminal.give(Group::own()));
            mask.install();
            Ok(())
        };

        let mut command = Command::new(&job.command[0]);
        command.args(&job.command[1..]).process_group(0);
        command.env("DLOCK_NAME", lease.name()).env("DLOCK_TOKEN", lease.token().to_string());
        group::adopt_orphans();
        // SAFETY: `prepare` makes only system calls, and neither allocates nor locks.
        let child = unsafe { command.pre_exec(prepare) }.spawn().map_err(|cause| {
            terminal.iter().for_each(|terminal| _ = terminal.take_back(None));
            match cause.raw_os_error() {
                Some(watchdog::TOO_LATE) => {
                    Failure::lost(format!("the command was not started: {}", planner.reason()))
                }
                Some(watchdog::NO_ANSWER) => Failure::internal("the watchdog does not answer"),
                _ => Failure::cannot_run(&job.command[0].to_string_lossy(), &cause),
            }
        })?;
        watchdog.armed();
        Ok(Self {
            lease,
            signals,
            watchdog,
            alarm,
            planner,
            schedule,
            group: Group(child.id() as _),
            terminal,
            wants_terminal,
            passed_interrupt: false,
            ended: None,
            stop: None,
        })
    }

    pub fn finish(mut self) -> End {
        let is_gone = self.supervise();
        let lent = self.terminal.as_ref().filter(|it| it.take_back(Some(self.group)));
        if !is_gone {
            output::note(
                "a process of the command has survived SIGKILL; the lock is left to lapse",
            );
        } else if matches!(self.stop, Some(Stop::Leftovers)) {
            output::note("the command left processes behind, and they were stopped");
        }
        let outcome = match (self.stop, self.ended) {
            (Some(Stop::Failed(failure)), _) => {
                lent.inspect(|terminal| terminal.reset());
                Err(failure)
            }
            (_, Some((status, _))) => Ok(match status.signal() {
                Some(key @ (SIGINT | SIGQUIT)) if lent.is_some() && !self.passed_interrupt => {
                    Exit::Key(key)
                }
                Some(signal) => Exit::Signal(signal),
                None => Exit::Code(status.code().unwrap_or_default() as u8),
            }),
            (_, None) => unreachable!("only a failure gives up on a command that has not ended"),
        };
        End { outcome, is_gone }
    }

    /// True once the group has gone, and false if it will not go.
    fn supervise(&mut self) -> bool {
        let mut killed = None;
        loop {
            self.reap();
            let is_gone = self.ended.is_some() && !self.group.exists();
            // After the reaping: if the watchdog ended the command, it has said so by now.
            self.hear_watchdog();
            if is_gone {
                return true;
            }
            self.put_off();
            let now = clock::now();
            if self.ended.is_some_and(|(_, at)| now >= at + LINGER) {
                self.stop(Stop::Leftovers);
            }
            // The watchdog does this too, but either of us may have been stopped or killed.
            if now >= self.schedule.kill {
                self.lose(self.planner.reason());
                self.group.signal(SIGKILL);
                if now >= *killed.get_or_insert(now) + DYING {
                    return false;
                }
            }
            let next = now + self.planner.pause();
            let next = if killed.is_some() { next } else { next.min(self.schedule.kill) };
            self.alarm.sleep(next, [Some(self.signals.as_fd()), self.watchdog.line()]);
            while let Some(signal) = self.signals.take() {
                self.pass(signal);
            }
        }
    }

    fn reap(&mut self) {
        while let Some((pid, status)) = group::reap() {
            match status.stopped_signal() {
                _ if pid != self.group.0 => {}
                Some(signal) => self.follow_suspension(signal),
                None => self.ended = Some((status, clock::now())),
            }
        }
    }

    fn hear_watchdog(&mut self) {
        while let Some(news) = self.watchdog.news() {
            match news {
                News::Fired => self.lose(self.planner.reason()),
                News::Ended => {
                    self.fail(Failure::internal("the command was killed: its watchdog has died"));
                    self.schedule.kill = clock::now();
                }
            }
        }
    }

    fn put_off(&mut self) {
        if self.stop.is_some() {
            return;
        }
        match self.planner.plan(self.lease) {
            Ok(schedule) => {
                self.schedule = schedule;
                self.watchdog.put_off(self.group, schedule);
            }
            Err(loss) => self.lose(loss),
        }
    }

    fn lose(&mut self, reason: impl std::fmt::Display) {
        self.fail(Failure::lost(format!("the command was stopped: {reason}")));
    }

    fn fail(&mut self, failure: Failure) {
        self.stop(Stop::Failed(failure));
    }

    /// The first reason stands, and no renewal undoes it.
    fn stop(&mut self, why: Stop) {
        if self.stop.is_none() {
            self.stop = Some(why);
            self.schedule.hasten(clock::now());
            self.watchdog.fire();
        }
    }

    fn pass(&mut self, signal: i32) {
        self.passed_interrupt |= matches!(signal, SIGINT | SIGQUIT);
        match signal {
            SIGCHLD => {}
            SIGCONT => self.resume(),
            // These mean something to one program, and would kill its helpers.
            SIGUSR1 | SIGUSR2 | SIGALRM if self.ended.is_some() => {}
            SIGUSR1 | SIGUSR2 | SIGALRM => self.group.signal_leader(signal),
            // Another member of our job, such as a pager, wants the terminal that we lent.
            SIGTTIN | SIGTTOU if self.take_terminal() => {
                self.wants_terminal = false;
                Group::own().signal(SIGCONT);
            }
            _ => self.group.signal(signal),
        }
    }

    fn take_terminal(&self) -> bool {
        self.terminal.as_ref().is_some_and(|terminal| terminal.take_back(Some(self.group)))
    }

    /// The shell knows only of us, so we stop when job control stops the command.
    fn follow_suspension(&mut self, signal: i32) {
        let Some(terminal) = &self.terminal else { return };
        let needs_terminal = matches!(signal, SIGTTIN | SIGTTOU);
        if self.stop.is_some() || !(needs_terminal || signal == SIGTSTP) {
            return;
        }
        self.wants_terminal |= needs_terminal;
        if needs_terminal && terminal.is_ours() {
            return self.resume();
        }
        let whom = if self.take_terminal() || needs_terminal { Whom::Job } else { Whom::Process };
        let left = claims::brief(self.schedule.term.saturating_sub(clock::now()));
        output::note(&format!("a suspended command loses its lock, and is ended, in {left}"));
        if !signals::suspend(signal, whom) && needs_terminal {
            return self
                .fail(Failure::internal("the command was stopped: it cannot get the terminal"));
        }
        self.resume();
    }

    fn resume(&self) {
        if !self.lease.valid() {
            return;
        }
        if let Some(terminal) =
            self.terminal.as_ref().filter(|it| self.wants_terminal && it.is_ours())
        {
            terminal.give(self.group);
        }
        self.group.signal(SIGCONT);
    }
}
