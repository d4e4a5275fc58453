//! `serve` as a process of its own, on loopback.

use std::{
    io::{self, BufRead, BufReader},
    process::{Child, Command},
    sync::Mutex,
    thread,
    time::Duration,
};

use serde_json::Value;
use ureq::{Agent, Body, http::Response};

use crate::support::Workspace;

pub struct Server {
    process: Mutex<Child>,
    pub address: String,
    agent: Agent,
}

impl Server {
    /// Serves the workspace's `index`.
    pub fn start(workspace: &Workspace, options: &str) -> Server {
        let command = format!("serve index --listen 127.0.0.1:0 {options}");
        Server::of(&mut workspace.command(command.trim_end()))
    }

    pub fn of(command: &mut Command) -> Server {
        let mut process = command.spawn().unwrap();
        let (mut log, mut line) = (BufReader::new(process.stderr.take().unwrap()), String::new());
        log.read_line(&mut line).unwrap();
        let address = line
            .trim()
            .strip_prefix("listening on http://")
            .unwrap_or_else(|| panic!("{line}"))
            .to_owned();
        thread::spawn(move || io::copy(&mut log, &mut io::sink()));
        let agent = Agent::config_builder().http_status_as_error(false).proxy(None).build().into();
        Server { process: process.into(), address, agent }
    }

    pub fn get(&self, route: &str) -> (u16, Value) {
        parsed(self.agent.get(self.url(route)).call().unwrap()).unwrap()
    }

    /// `None` if no whole reply came.
    pub fn try_post(&self, route: &str, body: impl AsRef<[u8]>) -> Option<(u16, Value)> {
        parsed(self.agent.post(self.url(route)).send(body.as_ref()).ok()?)
    }

    /// The body of a reply that must be a success.
    #[track_caller]
    pub fn post(&self, route: &str, body: impl AsRef<[u8]>) -> Value {
        let (status, reply) = self.try_post(route, body).unwrap();
        assert_eq!(status, 200, "{reply}");
        reply
    }

    /// Waits until it answers from the generation that `status` calls active.
    pub fn follow(&self, workspace: &Workspace) {
        let status = workspace.run("status index --json").json();
        let generation = status["active"]["generation"].as_str().unwrap();
        eventually("it is served", || {
            self.get(&format!("tenants?generation={generation}")).0 == 200
        });
    }

    /// With SIGKILL, where there are signals.
    pub fn kill(&self) {
        let mut process = self.process.lock().unwrap();
        _ = process.kill();
        _ = process.wait();
    }

    fn url(&self, route: &str) -> String {
        format!("http://{}/v1/{route}", self.address)
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.kill();
    }
}

fn parsed(mut response: Response<Body>) -> Option<(u16, Value)> {
    let json = serde_json::from_reader(io::BufReader::new(response.body_mut().as_reader()));
    Some((response.status().as_u16(), json.ok()?))
}

#[track_caller]
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let look = |_| {
        thread::sleep(Duration::from_millis(10));
        holds()
    };
    assert!((0..12_000).any(look), "it never came true that {what}");
}
