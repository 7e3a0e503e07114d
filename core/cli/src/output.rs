//! Everything that is printed goes through here, so that no store's text can steer a terminal.

use std::io::{self, Write};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use serde_json::{Value, json};

use crate::exit::{Failure, Result};

static JSON: AtomicBool = AtomicBool::new(false);

pub fn set_json(json: bool) {
    JSON.store(json, Relaxed);
}

pub fn is_json() -> bool {
    JSON.load(Relaxed)
}

/// Control characters, and those that hide, break or reorder the text around them.
fn is_unsafe(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{61c}' | '\u{200b}' | '\u{200e}' | '\u{200f}' | '\u{feff}')
        || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2060}'..='\u{2069}')
}

fn escape(text: &str, spell: impl Fn(char) -> String) -> String {
    let mut escaped = String::with_capacity(text.len());
    for c in text.chars() {
        if is_unsafe(c) { escaped += &spell(c) } else { escaped.push(c) }
    }
    escaped
}

/// `text` on one line, with `\n` or `\u{1b}` for what a terminal would act on.
pub fn visible(text: &str) -> String {
    escape(text, |c| c.escape_default().to_string())
}

/// One line of JSON. The format itself escapes only the first 32 characters.
pub fn json_line(value: &Value) -> String {
    escape(&value.to_string(), |c| format!("\\u{:04x}", u32::from(c))) + "\n"
}

/// Writes `text`, which must be safe already.
pub fn print(text: &str) -> Result<()> {
    let mut stdout = io::stdout().lock();
    stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()).map_err(|cause| {
        match cause.kind() {
            io::ErrorKind::BrokenPipe => Failure::signal(libc::SIGPIPE),
            _ => Failure::internal(format!("cannot write the output: {cause}")),
        }
    })
}

/// Writes `text`, which must be safe already, and a newline to stderr.
pub fn print_error(text: &str) {
    let _ = io::stderr().write_all(format!("{text}\n").as_bytes());
}

pub fn note(message: &str) {
    say(None, message);
}

/// A message on stderr, with the kind of error if it is one.
pub fn say(error: Option<&str>, message: &str) {
    if is_json() {
        print_error(json_line(&json!({"error": error, "message": message})).trim_end());
    } else {
        print_error(&format!("dlock: {}", visible(message)));
    }
}

/// Aligned columns, for rows that come in batches. A column widens when a later batch needs it to.
pub struct Table<const N: usize> {
    heading: Option<[String; N]>,
    widths: [usize; N],
}

impl<const N: usize> Table<N> {
    pub fn new(heading: Option<[&str; N]>) -> Self {
        Self { heading: heading.map(|heading| heading.map(String::from)), widths: [0; N] }
    }

    pub fn format(&mut self, rows: impl Iterator<Item = [String; N]>) -> String {
        /// One long name must not push every other row off the screen.
        const WIDEST: usize = 48;
        let mut rows = rows.map(|row| row.map(|cell| visible(&cell))).peekable();
        let heading = self.heading.take_if(|_| rows.peek().is_some());
        let rows: Vec<_> = heading.into_iter().chain(rows).collect();
        for (column, cell) in rows.iter().flat_map(|row| row.iter().enumerate()) {
            self.widths[column] = self.widths[column].max(cell.chars().count().min(WIDEST));
        }
        let line = |row: &[String; N]| {
            let cells = row.iter().zip(self.widths).map(|(cell, width)| format!("{cell:width$}  "));
            cells.collect::<String>().trim_end().to_owned() + "\n"
        };
        rows.iter().map(line).collect()
    }
}
