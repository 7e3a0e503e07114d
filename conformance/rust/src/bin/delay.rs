//! A slow link for `make bench`: `delay LISTEN_PORT SERVER_PORT MICROSECONDS` holds bytes that long
//! in each direction. The fault proxy's timers are too coarse for a 1 ms round trip.

use std::io::{Read, Write};
use std::net::{Ipv4Addr, Shutdown, TcpListener, TcpStream};
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

fn forward(mut from: TcpStream, mut to: TcpStream, delay: Duration) {
    to.set_nodelay(true).unwrap();
    let (sender, chunks) = mpsc::channel();
    thread::spawn(move || {
        let mut buffer = [0; 65536];
        while let Ok(count @ 1..) = from.read(&mut buffer) {
            let _ = sender.send((Instant::now() + delay, buffer[..count].to_vec()));
        }
    });
    thread::spawn(move || {
        for (due, chunk) in chunks {
            thread::sleep(due.saturating_duration_since(Instant::now()));
            let _ = to.write_all(&chunk);
        }
        let _ = to.shutdown(Shutdown::Both);
    });
}

fn main() {
    let numbers: Vec<u16> =
        std::env::args().skip(1).map(|number| number.parse().unwrap()).collect();
    let [listen, server, micros] = numbers[..] else { panic!("expected three arguments") };
    let delay = Duration::from_micros(micros.into());
    for client in TcpListener::bind((Ipv4Addr::LOCALHOST, listen)).unwrap().incoming() {
        let (client, server) =
            (client.unwrap(), TcpStream::connect((Ipv4Addr::LOCALHOST, server)).unwrap());
        forward(client.try_clone().unwrap(), server.try_clone().unwrap(), delay);
        forward(server, client, delay);
    }
}
