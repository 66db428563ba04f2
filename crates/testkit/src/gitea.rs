//! A real Gitea on loopback, with a folder and a port of its own.

use std::fs::{self, File};
use std::net::TcpListener;
use std::os::unix::fs::chown;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};

use serde_json::{Value, json};
use ureq::Agent;
use ureq::http::Request;

use crate::{eventually, peer};

/// Gitea refuses to run as root.
const NOBODY: u32 = 65_534;

/// The server is killed when this is dropped.
pub struct Gitea {
    pub url: String,
    child: Option<Child>,
    client: Agent,
    tokens: Vec<(&'static str, String)>,
    folder: tempfile::TempDir,
}

impl Gitea {
    /// `None` if the test must be skipped.
    pub fn with_users(users: &[&'static str]) -> Option<Self> {
        let program = peer("FORGE_TEST_GITEA")?;
        let folder = tempfile::Builder::new().prefix("forge-gitea-").tempdir_in("/tmp").unwrap();
        // Another user may not be able to reach it where it is.
        let own_copy = folder.path().join("gitea");
        if fs::hard_link(&program, &own_copy).is_err() {
            assert!(Command::new("cp").arg(program).arg(own_copy).status().unwrap().success());
        }
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let url = format!("http://127.0.0.1:{port}");
        // Its pages are short, so that a list of three needs a second.
        let settings = format!(
            "[server]\nHTTP_ADDR=127.0.0.1\nHTTP_PORT={port}\nROOT_URL={url}/\nDISABLE_SSH=true\nOFFLINE_MODE=true\n\
             [database]\nDB_TYPE=sqlite3\nSQLITE_JOURNAL_MODE=WAL\nSQLITE_TIMEOUT=20000\n[security]\nINSTALL_LOCK=true\n\
             [api]\nMAX_RESPONSE_ITEMS=2\n[indexer]\nISSUE_INDEXER_TYPE=db\n[queue]\nTYPE=channel\n\
             [cron.update_checker]\nENABLED=false\n"
        );
        fs::write(folder.path().join("app.ini"), settings).unwrap();
        if rustix::process::geteuid().is_root() {
            for path in [folder.path(), &folder.path().join("app.ini")] {
                chown(path, Some(NOBODY), Some(NOBODY)).unwrap();
            }
        }
        let client = Agent::config_builder().proxy(None).http_status_as_error(false).build().into();
        let mut gitea = Self { url, child: None, client, tokens: Vec::new(), folder };
        gitea.run(&["migrate"]);
        for &user in users {
            let email = format!("{user}@example.com");
            let login = ["--username", user, "--password", "scratch-pass-1", "--must-change-password=false"];
            let said =
                gitea.run(&[&["admin", "user", "create", "--email", &email, "--access-token"], &login[..]].concat());
            let line = said.lines().find(|line| line.starts_with("Access token")).unwrap();
            gitea.tokens.push((user, line.rsplit(' ').next().unwrap().into()));
        }
        gitea.start();
        Some(gitea)
    }

    fn command(&self, words: &[&str]) -> Command {
        let folder = self.folder.path();
        let mut command = Command::new(folder.join("gitea"));
        command.env_clear().env("PATH", std::env::var_os("PATH").unwrap()).env("USER", "gitea");
        command.env("HOME", folder).env("GITEA_WORK_DIR", folder).current_dir(folder).stdin(Stdio::null());
        if rustix::process::geteuid().is_root() {
            command.uid(NOBODY).gid(NOBODY);
        }
        command.arg("--config").arg(folder.join("app.ini")).args(words);
        command
    }

    fn run(&self, words: &[&str]) -> String {
        let output = self.command(words).output().unwrap();
        let said = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        assert!(output.status.success(), "gitea {words:?}: {said}");
        said
    }

    pub fn start(&mut self) {
        let log = File::create(self.folder.path().join("log")).unwrap();
        self.child = Some(self.command(&["web"]).stdout(log.try_clone().unwrap()).stderr(log).spawn().unwrap());
        let health = format!("{}/api/healthz", self.url);
        eventually("Gitea answers", || {
            self.client.get(&health).call().ok().filter(|reply| reply.status().is_success())
        });
    }

    pub fn kill(&mut self) {
        if let Some(mut child) = self.child.take() {
            // It may have ended already.
            let _ = child.kill();
            let _ = child.wait();
        }
    }

    pub fn token_of(&self, user: &str) -> &str {
        &self.tokens.iter().find(|(name, _)| *name == user).unwrap().1
    }

    fn send(&self, method: &str, path: &str, headers: &[(&str, &str)], body: &Value) -> Result<Value, String> {
        let request = Request::builder().method(method).uri(format!("{}/api/{path}", self.url));
        let request = headers.iter().fold(request, |request, (name, value)| request.header(*name, *value));
        let body = if body.is_null() { String::new() } else { body.to_string() };
        let reply = self.client.run(request.header("content-type", "application/json").body(body).unwrap()).unwrap();
        let status = reply.status();
        let text = reply.into_body().read_to_string().unwrap();
        match status.is_success() {
            true => Ok(serde_json::from_str(&text).unwrap_or_default()),
            false => Err(format!("{method} {path}: {status} {text}")),
        }
    }

    /// `path` is under `/api/v1/`.
    pub fn try_as(&self, user: &str, method: &str, path: &str, body: Value) -> Result<Value, String> {
        let token = format!("token {}", self.token_of(user));
        self.send(method, &format!("v1/{path}"), &[("authorization", &token)], &body)
    }

    /// Stands in for a runner of Gitea's Actions: it takes the repository's next job, and ends it with this log.
    pub fn play_a_job(&self, owner: &str, repository: &str, passes: bool, log: &[&str]) {
        let path = format!("repos/{repository}/actions/runners/registration-token");
        let token = self.try_as(owner, "POST", &path, Value::Null).unwrap()["token"].clone();
        let call = |name: &str, headers: &[(&str, &str)], body| {
            self.send("POST", &format!("actions/runner.v1.RunnerService/{name}"), headers, &body).unwrap()
        };
        let runner =
            call("Register", &[], json!({"name": "stand-in", "token": token, "labels": ["any"]}))["runner"].clone();
        let headers = [("x-runner-uuid", "uuid"), ("x-runner-token", "token")];
        let headers = headers.map(|(header, field)| (header, runner[field].as_str().unwrap()));
        let id = eventually("there is a job", || call("FetchTask", &headers, json!({}))["task"].get("id").cloned());
        let time = "2030-01-01T00:00:00Z";
        let rows: Vec<Value> = log.iter().map(|line| json!({"time": time, "content": line})).collect();
        call("UpdateLog", &headers, json!({"taskId": id, "rows": rows, "noMore": true}));
        let result = if passes { "RESULT_SUCCESS" } else { "RESULT_FAILURE" };
        call("UpdateTask", &headers, json!({"state": {"id": id, "result": result, "stoppedAt": time}}));
    }
}

impl Drop for Gitea {
    fn drop(&mut self) {
        self.kill();
    }
}
