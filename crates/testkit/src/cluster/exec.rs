//! A command's streams over a WebSocket. The first byte of each message names its channel.

use std::io::{self, Read, Write};
use std::net::TcpStream;
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, ChildStdin, ExitStatus};
use std::sync::{Arc, Mutex};
use std::thread;

use rustix::io::retry_on_intr;
use rustix::process::{Pid, WaitId, WaitIdOptions, waitid};
use serde_json::{Value, json};
use tungstenite::protocol::frame::coding::CloseCode;
use tungstenite::protocol::{CloseFrame, Role};
use tungstenite::{Message, WebSocket};

pub const PROTOCOL: &str = "v5.channel.k8s.io";

const STDIN: u8 = 0;
const STDOUT: u8 = 1;
const STDERR: u8 = 2;
const STATUS: u8 = 3;
/// Its message names a channel that has ended.
const END: u8 = 255;

/// One thread reads while others write, and the reader writes too, to answer pings. This keeps their frames whole.
#[derive(Clone)]
struct SharedStream {
    stream: Arc<TcpStream>,
    writing: Arc<Mutex<()>>,
}

impl Read for SharedStream {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.stream.as_ref().read(buffer)
    }
}

impl Write for SharedStream {
    fn write(&mut self, frames: &[u8]) -> io::Result<usize> {
        let _turn = self.writing.lock().unwrap();
        self.stream.as_ref().write_all(frames)?;
        Ok(frames.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

pub struct Connection {
    reader: Mutex<WebSocket<SharedStream>>,
    writer: Mutex<WebSocket<SharedStream>>,
}

impl Connection {
    /// `stream` has been upgraded already.
    pub fn new(stream: TcpStream) -> Self {
        let stream = SharedStream { stream: Arc::new(stream), writing: Arc::default() };
        let socket = || Mutex::new(WebSocket::from_raw_socket(stream.clone(), Role::Server, None));
        Self { reader: socket(), writer: socket() }
    }

    /// Carries the child's streams until it has ended, and leaves it for the caller to reap.
    pub fn carry(self: &Arc<Self>, child: &mut Child) {
        let input = child.stdin.take();
        let output = child.stdout.take().unwrap();
        let errors = child.stderr.take().unwrap();
        let connection = Arc::clone(self);
        thread::spawn(move || connection.receive(input));
        thread::scope(|scope| {
            scope.spawn(|| self.forward(STDERR, errors));
            self.forward(STDOUT, output);
        });
        let unreaped = WaitIdOptions::EXITED | WaitIdOptions::NOWAIT;
        retry_on_intr(|| waitid(WaitId::Pid(Pid::from_child(child)), unreaped)).unwrap();
    }

    pub fn report_exit(&self, exit: ExitStatus) {
        let code = exit.code().unwrap_or_else(|| 128 + exit.signal().unwrap());
        if code == 0 {
            return self.finish(&json!({"status": "Success"}));
        }
        let causes = json!([{"reason": "ExitCode", "message": code.to_string()}]);
        self.finish(&json!({"status": "Failure", "reason": "NonZeroExitCode", "details": {"causes": causes}}));
    }

    pub fn report_failure(&self, message: &str) {
        self.finish(&json!({"status": "Failure", "reason": "InternalError", "message": message}));
        // A socket that is dropped with unread input is reset, and kubectl could lose the status.
        self.receive(None);
    }

    pub fn close(&self) {
        // kubectl may have gone already.
        let _ = self.writer.lock().unwrap().close(Some(CloseFrame { code: CloseCode::Normal, reason: "".into() }));
    }

    fn finish(&self, status: &Value) {
        self.send(STATUS, status.to_string().as_bytes());
        self.close();
    }

    /// Whether it was sent.
    fn send(&self, channel: u8, bytes: &[u8]) -> bool {
        self.writer.lock().unwrap().send(Message::binary([&[channel], bytes].concat())).is_ok()
    }

    fn forward(&self, channel: u8, mut pipe: impl Read) {
        let mut buffer = [0; 16 * 1024];
        while let Ok(length @ 1..) = pipe.read(&mut buffer) {
            if !self.send(channel, &buffer[..length]) {
                return;
            }
        }
    }

    /// As in a real pod, a lost connection ends the command's input and does not kill it.
    fn receive(&self, mut input: Option<ChildStdin>) {
        let mut reader = self.reader.lock().unwrap();
        while let Ok(message) = reader.read() {
            let Message::Binary(bytes) = message else { continue };
            match (&bytes[..], &mut input) {
                ([END, STDIN], _) => input = None,
                ([STDIN, data @ ..], Some(pipe)) => {
                    // The command need not read it.
                    let _ = pipe.write_all(data);
                }
                _ => {}
            }
        }
    }
}
