//! Reads and writes messages, and finds the greeting among whatever a login prints.

use std::io;

use forge_host::files::{self, MIB};
use serde::Serialize;
use tokio::io::{AsyncBufRead, AsyncBufReadExt, AsyncReadExt, AsyncWrite, AsyncWriteExt};

use super::messages::{Greeting, MARKER};

pub const LONGEST_MESSAGE: u64 = 64 * MIB;
const MOST_NOISE: u64 = 64 * 1024;
/// A long message is read in such pieces, each of which shows that the other end is still there.
const PIECE: u64 = 16 * 1024;

/// `None` at the end of the input, even in the middle of a line.
pub async fn read(input: &mut (impl AsyncBufRead + Unpin), mut heard: impl FnMut()) -> io::Result<Option<Vec<u8>>> {
    let mut line = Vec::new();
    while !line.ends_with(b"\n") {
        if line.len() as u64 > LONGEST_MESSAGE {
            return Err(io::Error::other(format!("a message is longer than {} MiB", LONGEST_MESSAGE / MIB)));
        }
        if (&mut *input).take(PIECE).read_until(b'\n', &mut line).await? == 0 {
            return Ok(None);
        }
        heard();
    }
    Ok(Some(line))
}

pub async fn write(output: &mut (impl AsyncWrite + Unpin), message: &impl Serialize) -> io::Result<()> {
    let mut line = serde_json::to_vec(message)?;
    line.push(b'\n');
    output.write_all(&line).await?;
    output.flush().await
}

pub async fn greet(output: &mut (impl AsyncWrite + Unpin), greeting: &Greeting) -> io::Result<()> {
    // Whatever was printed before may not have ended its line.
    output.write_all(format!("\n{MARKER}").as_bytes()).await?;
    write(output, greeting).await
}

/// Why there was no greeting.
#[derive(Debug, PartialEq, Eq)]
pub enum NoGreeting {
    Ended,
    TooMuchNoise,
}

/// What comes before it is added to `noise`, which is kept even if the wait is given up.
pub async fn read_greeting(
    input: &mut (impl AsyncBufRead + Unpin),
    noise: &mut Vec<u8>,
) -> Result<Greeting, NoGreeting> {
    let mut input = input.take(MOST_NOISE);
    loop {
        let start = noise.len();
        match input.read_until(b'\n', noise).await {
            Ok(0) if input.limit() == 0 => return Err(NoGreeting::TooMuchNoise),
            Ok(0) | Err(_) => return Err(NoGreeting::Ended),
            Ok(_) => {}
        }
        let line = files::decode(noise[start..].into());
        if let Some(greeting) = line.strip_prefix(MARKER).and_then(|json| serde_json::from_str(json).ok()) {
            noise.truncate(start);
            return Ok(greeting);
        }
    }
}

#[cfg(test)]
mod tests {
    use tokio::io::BufReader;

    use super::*;

    #[tokio::test]
    async fn the_greeting_is_found_after_noise_that_has_no_line_end() {
        let greeting = Greeting { protocol: 7, version: "9".into() };
        let mut sent = b"Welcome\r\nforge-peer is not this\n\xff$ ".to_vec();
        greet(&mut sent, &greeting).await.unwrap();
        sent.extend(b"next\n");
        let mut input = &sent[..];
        assert_eq!(read_greeting(&mut input, &mut Vec::new()).await, Ok(greeting));
        assert_eq!(read(&mut input, || {}).await.unwrap().unwrap(), b"next\n");
    }

    #[tokio::test]
    async fn endless_noise_and_an_endless_message_are_cut_off() {
        let mut endless = BufReader::new(tokio::io::repeat(b'x'));
        assert_eq!(read_greeting(&mut endless, &mut Vec::new()).await, Err(NoGreeting::TooMuchNoise));
        assert_eq!(read(&mut endless, || {}).await.unwrap_err().to_string(), "a message is longer than 64 MiB");
    }
}
