//! Asks at the terminal whether a call may run.

use std::fs::File;
use std::io::{self, IsTerminal};

use tokio::sync::Mutex;
use toolcrib::{Approval, Call};

use crate::keyboard::{is_yes, read_line};
use crate::terminal;

const CONSOLE: &str = if cfg!(windows) { "CONIN$" } else { "/dev/tty" };

/// A batch's questions come one at a time. It is true while a line is being read. If that question runs out of
/// time, its read goes on, and would take the answer to the next.
static IS_READING: Mutex<bool> = Mutex::const_new(false);

pub async fn ask(call: Call) -> Approval {
    let mut is_reading = IS_READING.lock().await;
    if *is_reading {
        return Approval::Unanswered("an earlier question got no answer".into());
    }
    // Standard input may have carried the arguments. Text that is piped in is never taken for an answer.
    let keyboard = match io::stdin().is_terminal() {
        true => Some(Box::new(io::stdin()) as Box<dyn io::Read + Send>),
        false => {
            File::open(CONSOLE).ok().filter(|_| io::stderr().is_terminal()).map(|file| Box::new(file) as _)
        }
    };
    let Some(keyboard) = keyboard else {
        return Approval::Unanswered("there is no terminal to ask at".into());
    };
    terminal::advice(&format!("{}\nType y to run it:", call.question()));
    *is_reading = true;
    let line = read_line(keyboard).await;
    *is_reading = false;
    if is_yes(&line) { Approval::Granted } else { Approval::declined() }
}
