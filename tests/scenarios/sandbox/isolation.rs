//! A plugin reaches nothing but the snapshot and its granted folder. Each probe panics with what it
//! found, so the finding is in the fault.

use std::fs;
use std::io::ErrorKind;
use std::net::{TcpListener, UdpSocket};

use super::*;
use crate::manifests::{Node, group};
use crate::support::{gang, object};

#[track_caller]
fn assert_finds(probe: &str, target: &str, finding: &str) {
    for family in FAMILIES {
        let report = provoke(family, probe, &format!("target: '{target}'"));
        assert_contained(&report, family, &format!("found <{finding}>"));
    }
}

/// What a probe in `admit` finds.
#[track_caller]
fn finding(library: &Library, probe: &str, target: &str, documents: &[String]) -> String {
    let conf = misbehaving("admit", probe, &format!("target: '{target}'"));
    let report = in_process::run(&[documents, &[conf]].concat(), library, false).unwrap();
    let (_, rest) = report.faults[0].message.split_once("found <").expect("a finding");
    rest.split_once('>').expect("its end").0.into()
}

fn one_job() -> [String; 1] {
    [group_of("j", 1, 1, 0, "")]
}

#[test]
fn no_files() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("secret");
    fs::write(&file, "secret").unwrap();
    assert_finds("read", file.to_str().unwrap(), "denied");
    assert_finds("write", file.to_str().unwrap(), "denied");
    assert_eq!(fs::read_to_string(file).unwrap(), "secret");
}

#[test]
fn no_sockets() {
    let (tcp, udp) =
        (TcpListener::bind("127.0.0.1:0").unwrap(), UdpSocket::bind("127.0.0.1:0").unwrap());
    assert_finds("tcp", &tcp.local_addr().unwrap().to_string(), "denied");
    assert_finds("udp", &udp.local_addr().unwrap().to_string(), "denied");
    tcp.set_nonblocking(true).and(udp.set_nonblocking(true)).unwrap();
    assert_eq!(tcp.accept().unwrap_err().kind(), ErrorKind::WouldBlock);
    assert_eq!(udp.recv(&mut [0]).unwrap_err().kind(), ErrorKind::WouldBlock);
}

#[test]
fn no_environment_and_no_input() {
    assert_finds("environment", "", "0 variables, 0 arguments");
    assert_finds("input", "", "");
}

#[test]
fn a_sleep_returns_at_once() {
    assert_finds("sleep", "", "awake");
}

#[test]
fn the_granted_folder_can_be_read_but_not_left_or_written() {
    let outer = tempfile::tempdir().unwrap();
    let (granted, secret) = (outer.path().join("granted"), outer.path().join("secret"));
    fs::create_dir(&granted).unwrap();
    fs::write(granted.join("prices"), "42").unwrap();
    fs::write(&secret, "secret").unwrap();
    std::os::unix::fs::symlink(&secret, granted.join("absolute")).unwrap();
    std::os::unix::fs::symlink("../secret", granted.join("relative")).unwrap();

    let mut library = LIBRARY.clone();
    library.grant_data("gang", &granted);
    assert_eq!(finding(&library, "read", "/data/prices", &one_job()), "denied");
    library.grant_data("mine", &granted);
    assert_eq!(finding(&library, "read", "/data/prices", &one_job()), "42");
    for path in ["/data/../secret", "/data/absolute", "/data/relative", secret.to_str().unwrap()] {
        assert_eq!(finding(&library, "read", path, &one_job()), "denied", "{path}");
    }
    for path in ["/data/prices", "/data/new"] {
        assert_eq!(finding(&library, "write", path, &one_job()), "denied", "{path}");
    }
    assert_eq!(fs::read_to_string(granted.join("prices")).unwrap(), "42");
    assert!(!granted.join("new").exists());
}

#[test]
fn open_files_cannot_use_up_the_hosts_descriptors() {
    let granted = tempfile::tempdir().unwrap();
    fs::write(granted.path().join("prices"), "42").unwrap();
    let mut library = LIBRARY.clone();
    library.grant_data("mine", granted.path());
    let documents = two_jobs(misbehaving("admit", "open-many", "jobs: bad, target: /data/prices"));
    assert_contained(
        &in_process::run(&documents, &library, false).unwrap(),
        "admit",
        "handle limit exceeded",
    );
}

#[test]
fn a_granted_folder_that_is_missing_refuses_the_conf() {
    let mut library = LIBRARY.clone();
    library.grant_data("mine", &tempfile::tempdir().unwrap().path().join("absent"));
    let error = in_process::run(&[misbehaving("admit", "trap", "")], &library, false).unwrap_err();
    assert_mentions(&error.to_string(), &["mine", "data folder", "absent"]);
}

#[test]
fn the_applied_configuration_that_repeats_env_and_commands_is_never_shown() {
    const APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";
    let both = |owner: &str| format!("{APPLIED}: secret, note: {owner}");
    let queue_metadata = format!("annotations: {{{}}}", both("queue"));
    let plain = [
        Node::new("n1", 1).annotations(&both("node")).yaml(),
        object("scheduling.volcano.sh/v1beta1", "Queue", "q", &queue_metadata, ""),
        group("g", &both("group"), "queue: q"),
        Pod::new("p", 1).group("g").annotations(&both("pod")).yaml(),
    ];
    assert_eq!(finding(&LIBRARY, "annotation", "note", &plain), "pod group queue node");
    assert_eq!(finding(&LIBRARY, "annotation", APPLIED, &plain), "");

    let of_a_job = [gang("j", 1, &both("job"), "")];
    assert_eq!(finding(&LIBRARY, "annotation", "note", &of_a_job), "job");
    assert_eq!(finding(&LIBRARY, "annotation", APPLIED, &of_a_job), "");
}

#[test]
fn the_clock_is_the_cycles() {
    let start = object("v1", "Namespace", "old", "creationTimestamp: '2001-09-09T01:46:40Z'", "");
    let documents = [start, group_of("j", 1, 1, 90, "")];
    assert_eq!(finding(&LIBRARY, "clock", "", &documents), "1000000090");
}

#[test]
fn randomness_is_the_same_on_every_run() {
    let first = finding(&LIBRARY, "random", "", &one_job());
    assert!(first.parse::<u64>().is_ok(), "{first}");
    assert_finds("random", "", &first);
}
