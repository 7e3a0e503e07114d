//! Rust workers for `make bench`: `bench CONTENDER URL SECONDS CALLERS` prints cycles per second.
//! For `names`, the number of names stands in place of the seconds.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::time::{Duration, Instant};

use dlock_core::{Client, blocking};

/// Runs `cycle` for a tenth of `duration` to warm up, and then for `duration`.
fn rate(duration: Duration, mut cycle: impl FnMut()) -> f64 {
    let mut run = |duration| {
        let (start, mut cycles) = (Instant::now(), 0);
        while start.elapsed() < duration {
            cycle();
            cycles += 1;
        }
        f64::from(cycles) / start.elapsed().as_secs_f64()
    };
    run(duration / 10);
    run(duration)
}

/// The least that any Redis lock does: `SET NX PX`, then a compare-and-delete script.
fn floor(url: &str, duration: Duration) -> f64 {
    let mut socket = TcpStream::connect(url.trim_start_matches("redis://")).unwrap();
    socket.set_nodelay(true).unwrap();
    let pack = |words: &[&str]| {
        let words = words.iter().map(|word| format!("${}\r\n{word}\r\n", word.len()));
        format!("*{}\r\n{}", words.len(), words.collect::<String>())
    };
    let mut ask = |command: &str, reply: &mut [u8]| {
        socket.write_all(command.as_bytes()).unwrap();
        socket.read_exact(reply).unwrap();
    };
    let script =
        "if redis.call('GET', KEYS[1]) == ARGV[1] then return redis.call('DEL', KEYS[1]) end";
    let mut loaded = [0; 47];
    ask(&pack(&["SCRIPT", "LOAD", script]), &mut loaded);
    let set = pack(&["SET", "floor", "holder", "NX", "PX", "10000"]);
    let delete =
        pack(&["EVALSHA", str::from_utf8(&loaded[5..45]).unwrap(), "1", "floor", "holder"]);
    rate(duration, || {
        let (mut ok, mut one) = ([0; 5], [0; 4]);
        ask(&set, &mut ok);
        ask(&delete, &mut one);
        assert_eq!((&ok, &one), (b"+OK\r\n", b":1\r\n"));
    })
}

#[tokio::main(flavor = "current_thread")]
async fn tasks(url: &str, duration: Duration, callers: u32) -> f64 {
    let client = Client::connect(url).await.unwrap();
    let start = Instant::now();
    let mut tasks = tokio::task::JoinSet::new();
    for caller in 0..callers {
        let (client, name) = (client.clone(), format!("bench:{caller}"));
        tasks.spawn(async move {
            let mut cycles = 0;
            while start.elapsed() < duration {
                client.acquire(&name).await.unwrap().release().await.unwrap();
                cycles += 1;
            }
            cycles
        });
    }
    f64::from(tasks.join_all().await.into_iter().sum::<u32>()) / start.elapsed().as_secs_f64()
}

/// Takes and releases each of `count` names once.
#[tokio::main(flavor = "current_thread")]
async fn names(url: &str, count: u32, callers: u32) -> f64 {
    let (client, start) = (Client::connect(url).await.unwrap(), Instant::now());
    let mut tasks = tokio::task::JoinSet::new();
    for caller in 0..callers {
        let client = client.clone();
        tasks.spawn(async move {
            for number in (caller..count).step_by(callers as usize) {
                client.acquire(format!("job:{number}")).await.unwrap().release().await.unwrap();
            }
        });
    }
    tasks.join_all().await;
    f64::from(count) / start.elapsed().as_secs_f64()
}

fn main() {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let [contender, url, seconds, callers] = &arguments[..] else {
        panic!("expected four arguments")
    };
    let duration = Duration::from_secs_f64(seconds.parse().unwrap());
    let rate = match contender.as_str() {
        "floor" => floor(url, duration),
        "async" => tasks(url, duration, callers.parse().unwrap()),
        "names" => names(url, seconds.parse().unwrap(), callers.parse().unwrap()),
        "blocking" => {
            let client = blocking::Client::connect(url).unwrap();
            rate(duration, || client.acquire("bench:0").wait().unwrap().release().unwrap())
        }
        other => panic!("unknown contender {other}"),
    };
    println!("{{\"rate\": {rate}}}");
}
