//! The Rust worker for `make bench`: `bench threads|tasks|bare URL`. bench/worker.py has its lines.

mod bare;
mod features;

use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use dlock_core::{Client, blocking};

struct Job {
    feature: String,
    callers: usize,
    length: Duration,
    hold: Duration,
    pause: Duration,
    names: Vec<String>,
}

impl Job {
    fn read(line: &str) -> Self {
        let words: Vec<_> = line.splitn(6, ' ').collect();
        let [length, hold, pause] =
            [2, 3, 4].map(|at| Duration::from_millis(words[at].parse().unwrap()));
        let names = std::fs::read_to_string(words[5]).unwrap().lines().map(String::from).collect();
        let callers = words[1].parse().unwrap();
        Self { feature: words[0].into(), callers, length, hold, pause, names }
    }

    fn turns(&self, caller: usize, start: Instant) -> impl Iterator<Item = &str> {
        let names = (caller..).step_by(self.callers).map(|at| &*self.names[at % self.names.len()]);
        names.take_while(move |_| start.elapsed() < self.length)
    }
}

fn threads<C: FnMut(&str)>(job: &Job, caller: impl Fn() -> C + Sync) -> Vec<Duration> {
    let (start, caller) = (Instant::now(), &caller);
    let work = move |number| {
        let mut cycle = caller();
        let timed = |name| {
            thread::sleep(job.pause);
            let began = Instant::now();
            cycle(name);
            began.elapsed()
        };
        job.turns(number, start).map(timed).collect::<Vec<_>>()
    };
    thread::scope(|scope| {
        let running: Vec<_> = (0..job.callers).map(|it| scope.spawn(move || work(it))).collect();
        running.into_iter().flat_map(|thread| thread.join().unwrap()).collect()
    })
}

#[tokio::main(flavor = "current_thread")]
async fn tasks(job: Arc<Job>, client: &Client, url: &'static str) -> Vec<Duration> {
    let (start, mut tasks) = (Instant::now(), tokio::task::JoinSet::new());
    for caller in 0..job.callers {
        let (job, client) = (Arc::clone(&job), client.clone());
        tasks.spawn(async move {
            let mut times = Vec::new();
            for name in job.turns(caller, start) {
                features::sleep(job.pause).await;
                let began = Instant::now();
                features::cycle(&client, url, &job, name).await.unwrap();
                times.push(began.elapsed());
            }
            times
        });
    }
    tasks.join_all().await.concat()
}

fn main() {
    let arguments = std::env::args().skip(1).collect::<Vec<_>>().leak();
    let [contender, url] = arguments else { panic!("expected two arguments") };
    let (url, client) = (&**url, blocking::Client::new(Some(url), Default::default()).unwrap());
    for line in std::io::stdin().lines() {
        let job = Arc::new(Job::read(&line.unwrap()));
        println!("started");
        let times = match contender.as_str() {
            "threads" => {
                threads(&job, || |name| features::cycle_blocking(&client, url, &job, name).unwrap())
            }
            "tasks" => tasks(job, client.as_async(), url),
            "bare" => threads(&job, || bare::caller(url, job.hold)),
            other => panic!("unknown contender {other}"),
        };
        println!("finished");
        println!("{:?}", times.iter().map(Duration::as_nanos).collect::<Vec<_>>());
    }
}
