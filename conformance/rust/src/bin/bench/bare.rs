//! The least that any Redis lock does: `SET NX PX`, then a compare-and-delete script.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::time::Duration;

const UNLOCK: &str =
    "if redis.call('GET', KEYS[1]) == ARGV[1] then return redis.call('DEL', KEYS[1]) end";

fn ask<const N: usize>(socket: &mut TcpStream, words: &[&str]) -> [u8; N] {
    let (mut command, mut reply) = (Vec::with_capacity(256), [0; N]);
    write!(command, "*{}\r\n", words.len()).unwrap();
    for word in words {
        write!(command, "${}\r\n{word}\r\n", word.len()).unwrap();
    }
    socket.write_all(&command).unwrap();
    socket.read_exact(&mut reply).unwrap();
    reply
}

pub fn caller(url: &str, hold: Duration) -> impl FnMut(&str) {
    let mut socket = TcpStream::connect(url.trim_start_matches("redis://")).unwrap();
    socket.set_nodelay(true).unwrap();
    let loaded: [u8; 47] = ask(&mut socket, &["SCRIPT", "LOAD", UNLOCK]);
    let hash = String::from_utf8(loaded[5..45].to_vec()).unwrap();
    move |name| {
        assert_eq!(&ask(&mut socket, &["SET", name, "holder", "NX", "PX", "10000"]), b"+OK\r\n");
        std::thread::sleep(hold);
        assert_eq!(&ask(&mut socket, &["EVALSHA", &hash, "1", name, "holder"]), b":1\r\n");
    }
}
