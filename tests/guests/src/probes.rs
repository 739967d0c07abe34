//! Tries at what a plugin must not have. Each says what it got.

use std::hash::{BuildHasher, RandomState};
use std::net::{SocketAddr, TcpStream, UdpSocket};
use std::time::{Duration, UNIX_EPOCH};
use std::{env, fs, io, thread};

use crate::bindings::scoria::plugin::{jobs, nodes, pods, queues};

#[derive(Clone, Copy, serde::Deserialize, PartialEq)]
#[serde(rename_all = "kebab-case")]
pub enum Probe {
    Read,
    Write,
    /// Opens the file `target` again and again.
    OpenMany,
    Tcp,
    Udp,
    Environment,
    Input,
    Sleep,
    Clock,
    Random,
    /// Reads the annotation `target` of a job, its queue, the first pod and the nodes.
    Annotation,
}

impl Probe {
    pub fn run(self, target: &str, subjects: &[u32]) -> String {
        self.attempt(target, subjects).unwrap_or_else(|_| "denied".into())
    }

    fn attempt(self, target: &str, subjects: &[u32]) -> io::Result<String> {
        let address = || target.parse::<SocketAddr>().expect("an address");
        Ok(match self {
            Self::Read => fs::read_to_string(target)?,
            Self::Write => fs::write(target, "spoilt").map(|()| "written")?.into(),
            Self::OpenMany => {
                let files: Vec<_> = (0..1000).map_while(|_| fs::File::open(target).ok()).collect();
                files.len().to_string()
            }
            Self::Tcp => TcpStream::connect(address()).map(|_| "connected")?.into(),
            Self::Udp => UdpSocket::bind("127.0.0.1:0")?.send_to(b"x", address())?.to_string(),
            Self::Environment => {
                format!("{} variables, {} arguments", env::vars().count(), env::args().count())
            }
            Self::Input => io::read_to_string(io::stdin())?,
            Self::Sleep => {
                thread::sleep(Duration::from_hours(24));
                "awake".into()
            }
            Self::Clock => UNIX_EPOCH.elapsed().map_err(io::Error::other)?.as_secs().to_string(),
            Self::Random => RandomState::new().hash_one(0).to_string(),
            Self::Annotation => {
                let queue = queues::annotation(jobs::spec(subjects[0]).queue, target);
                let found =
                    [pods::annotation(0, target), jobs::annotation(subjects[0], target), queue];
                let found = found.into_iter().flatten().chain(nodes::annotation_values(target));
                found.collect::<Vec<_>>().join(" ")
            }
        })
    }
}
