//! The files of Jobs that are run to their ends, offline and live.

use std::path::{Path, PathBuf};

use serde_json::Value;

/// The manual's examples.
pub const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../examples/jobs");

/// The objects in a YAML file.
pub fn objects(file: impl AsRef<Path>) -> Vec<Value> {
    let all: Vec<Value> =
        serde_saphyr::from_multiple(&std::fs::read_to_string(file).unwrap()).unwrap();
    all.into_iter().filter(Value::is_object).collect()
}

/// Each file that holds a Job, in the manual's folder and below the one that `SCORIA_TEST_JOBS` names.
/// With it comes the Job, and whether it is valid, which those in a folder `invalid` are not.
pub fn jobs() -> Vec<(PathBuf, Value, bool)> {
    let folders = [FOLDER.into()].into_iter().chain(std::env::var_os("SCORIA_TEST_JOBS"));
    let entries = folders.flat_map(|folder| walkdir::WalkDir::new(folder).sort_by_file_name());
    let files = entries.map(|entry| entry.unwrap().into_path()).filter(|path| path.is_file());
    let jobs = files.filter_map(|file| {
        let job = objects(&file).into_iter().find(|object| object["kind"] == "Job")?;
        let is_valid = !file.parent()?.ends_with("invalid");
        Some((file, job, is_valid))
    });
    let jobs: Vec<_> = jobs.collect();
    assert!(jobs.len() >= 3, "the manual's examples are missing");
    jobs
}

/// The replicas of all of a Job's tasks.
pub fn replicas(job: &Value) -> usize {
    let tasks = job["spec"]["tasks"].as_array().unwrap();
    tasks.iter().map(|task| task["replicas"].as_u64().unwrap() as usize).sum()
}
