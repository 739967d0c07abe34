//! A running `scoria run`.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::ops::{Deref, DerefMut};
use std::path::Path;

use super::process::free_ports;
use super::{PATIENCE, Process, scoria, wait_until};

/// A scheduler, which is killed when this is dropped. It dereferences to its [`Process`].
pub struct Scheduler {
    process: Process,
    health_port: u16,
    metrics_port: u16,
}

impl Deref for Scheduler {
    type Target = Process;

    fn deref(&self) -> &Process {
        &self.process
    }
}

impl DerefMut for Scheduler {
    fn deref_mut(&mut self) -> &mut Process {
        &mut self.process
    }
}

impl Scheduler {
    /// Starts one that serves health and metrics on loopback. Leader election is off unless
    /// `arguments` turn it on.
    pub fn start(kubeconfig: &Path, arguments: &[&str], log: &Path) -> Self {
        let [health_port, metrics_port] = free_ports();
        let mut command = scoria();
        command.arg("run").arg("--kubeconfig").arg(kubeconfig).args(arguments);
        command.arg(format!("--healthz-address=127.0.0.1:{health_port}"));
        command.arg(format!("--listen-address=127.0.0.1:{metrics_port}"));
        for (flag, value) in
            [("--leader-elect", false), ("--enable-healthz", true), ("--enable-metrics", true)]
        {
            if !arguments.iter().any(|given| given.split('=').next() == Some(flag)) {
                command.arg(format!("{flag}={value}"));
            }
        }
        Self { process: Process::start(&mut command, log), health_port, metrics_port }
    }

    /// The status and body of a page on the health port, if that answers.
    pub fn health(&self, path: &str) -> Option<(u16, String)> {
        fetch(self.health_port, path)
    }

    /// Whether `/readyz` says yes.
    pub fn is_ready(&self) -> bool {
        matches!(self.health("/readyz"), Some((200, _)))
    }

    /// Waits until `/readyz` says yes.
    #[track_caller]
    pub fn wait_until_ready(&self) {
        wait_until("the scheduler is ready", || self.is_ready());
    }

    /// Waits until its log contains `text`.
    #[track_caller]
    pub fn wait_for_log(&self, text: &str) {
        wait_until(&format!("the scheduler logs {text:?}"), || self.log().contains(text));
    }

    /// The lines of `/metrics` that are samples.
    pub fn metrics(&self) -> Vec<String> {
        let (_, page) = fetch(self.metrics_port, "/metrics").expect("no answer for /metrics");
        page.lines().filter(|line| !line.starts_with('#')).map(String::from).collect()
    }
}

fn fetch(port: u16, path: &str) -> Option<(u16, String)> {
    let mut stream = TcpStream::connect(("127.0.0.1", port)).ok()?;
    stream.set_read_timeout(Some(PATIENCE)).ok()?;
    stream.write_all(format!("GET {path} HTTP/1.0\r\n\r\n").as_bytes()).ok()?;
    let mut answer = String::new();
    stream.read_to_string(&mut answer).ok()?;
    let (head, body) = answer.split_once("\r\n\r\n")?;
    Some((head.split(' ').nth(1)?.parse().ok()?, body.to_owned()))
}
