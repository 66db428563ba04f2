//! The few requests that kubectl makes to list pods and to run a command. Each has a connection of its own.

use std::io::{self, BufRead, BufReader, Write};
use std::net::TcpStream;
use std::process::Stdio;
use std::sync::{Arc, Mutex};

use rustix::process::Pid;
use serde_json::{Value, json};
use tungstenite::handshake::derive_accept_key;
use tungstenite::http::StatusCode;

use super::exec::{Connection, PROTOCOL};
use super::pods::{NAMESPACE, State};

struct Request {
    path: String,
    query: Vec<(String, String)>,
    websocket_key: Option<String>,
}

impl Request {
    fn read(stream: &TcpStream) -> io::Result<Self> {
        let mut lines = BufReader::new(stream).lines();
        let first = lines.next().ok_or(io::ErrorKind::UnexpectedEof)??;
        let target = first.split(' ').nth(1).unwrap_or_default();
        let (path, query) = target.split_once('?').unwrap_or((target, ""));
        let query = form_urlencoded::parse(query.as_bytes()).into_owned().collect();
        let mut websocket_key = None;
        for line in lines {
            let line = line?;
            let Some((name, value)) = line.split_once(": ") else { break };
            if name.eq_ignore_ascii_case("sec-websocket-key") {
                websocket_key = Some(value.to_owned());
            }
        }
        Ok(Self { path: path.into(), query, websocket_key })
    }

    fn values(&self, name: &str) -> Vec<&str> {
        self.query.iter().filter(|(key, _)| key == name).map(|(_, value)| value.as_str()).collect()
    }
}

pub fn answer(stream: TcpStream, state: &Mutex<State>) -> io::Result<()> {
    let request = Request::read(&stream)?;
    if state.lock().unwrap().is_failing {
        return refuse(stream, StatusCode::SERVICE_UNAVAILABLE, "the stand-in was told to fail");
    }
    let path: Vec<&str> = request.path.split('/').skip(1).collect();
    if let ["api", "v1", "namespaces", NAMESPACE, "pods", name, "exec"] = path[..] {
        return exec(stream, &request, name, state);
    }
    let found = look_up(&path, &request, &state.lock().unwrap());
    match found {
        Some(body) => reply(stream, StatusCode::OK, &body),
        None => refuse(stream, StatusCode::NOT_FOUND, &format!("{} not found", request.path)),
    }
}

fn look_up(path: &[&str], request: &Request, state: &State) -> Option<Value> {
    match *path {
        ["api"] => Some(json!({"kind": "APIVersions", "versions": ["v1"]})),
        ["apis"] => Some(json!({"kind": "APIGroupList", "apiVersion": "v1", "groups": []})),
        ["api", "v1"] => {
            let pods = json!({"name": "pods", "singularName": "pod", "kind": "Pod", "namespaced": true,
                "verbs": ["get", "list"]});
            Some(json!({"kind": "APIResourceList", "groupVersion": "v1", "resources": [pods]}))
        }
        ["api", "v1", "namespaces", namespace, "pods"] => {
            let selector = request.values("labelSelector").concat();
            let chosen = state.pods.iter().filter(|(_, pod)| namespace == NAMESPACE && pod.matches(&selector));
            let items: Vec<Value> = chosen.map(|(name, pod)| pod.to_json(name)).collect();
            Some(json!({"kind": "PodList", "apiVersion": "v1", "metadata": {}, "items": items}))
        }
        ["api", "v1", "namespaces", NAMESPACE, "pods", name] => state.pods.get(name).map(|pod| pod.to_json(name)),
        _ => None,
    }
}

fn exec(mut stream: TcpStream, request: &Request, name: &str, state: &Mutex<State>) -> io::Result<()> {
    let mut locked = state.lock().unwrap();
    let Some(pod) = locked.pods.get_mut(name).filter(|pod| pod.is_running()) else {
        return refuse(stream, StatusCode::BAD_REQUEST, &format!("pod {name} is not running"));
    };
    let Some(key) = &request.websocket_key else {
        return refuse(stream, StatusCode::BAD_REQUEST, "the stand-in speaks only WebSocket");
    };
    let accept = derive_accept_key(key.as_bytes());
    stream.set_nodelay(true)?;
    write!(
        stream,
        "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\
         Sec-WebSocket-Accept: {accept}\r\nSec-WebSocket-Protocol: {PROTOCOL}\r\n\r\n"
    )?;
    let connection = Arc::new(Connection::new(stream));
    let input = if request.values("stdin") == ["true"] { Stdio::piped() } else { Stdio::null() };
    let words = request.values("command");
    let spawned = pod.spawn(&words, input, &connection);
    drop(locked);

    let mut child = spawned.inspect_err(|error| connection.report_failure(&cannot_start(&words, error)))?;
    connection.carry(&mut child);
    if let Some(pod) = state.lock().unwrap().pods.get_mut(name) {
        pod.forget(Pid::from_child(&child));
    }
    connection.report_exit(child.wait()?);
    Ok(())
}

/// A missing program is worded as runc words it.
fn cannot_start(words: &[&str], error: &io::Error) -> String {
    let program = words.first().unwrap_or(&"");
    if error.kind() == io::ErrorKind::NotFound {
        return format!("exec: {program:?}: executable file not found in $PATH");
    }
    format!("exec: {program:?}: {error}")
}

fn refuse(stream: TcpStream, status: StatusCode, message: &str) -> io::Result<()> {
    let reason = status.canonical_reason().unwrap().replace(' ', "");
    let body = json!({"kind": "Status", "apiVersion": "v1", "status": "Failure", "code": status.as_u16(),
        "reason": reason, "message": message});
    reply(stream, status, &body)
}

fn reply(mut stream: TcpStream, status: StatusCode, body: &Value) -> io::Result<()> {
    let body = body.to_string();
    let length = body.len();
    write!(
        stream,
        "HTTP/1.1 {status}\r\nContent-Type: application/json\r\nContent-Length: {length}\r\n\
         Connection: close\r\n\r\n{body}"
    )
}
